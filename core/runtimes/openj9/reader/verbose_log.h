#pragma once

#include "replay/reader.h"

namespace gctap::openj9 {

/// The XML of -verbose:gc: IBM's classic form, today's OpenJ9 form, and both as the verbose plugin writes them.
Format verbose_format();

/// What IBM's JVMs wrote before that.
Format old_format();

}  // namespace gctap::openj9
