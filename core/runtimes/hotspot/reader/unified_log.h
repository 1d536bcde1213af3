#pragma once

#include "replay/reader.h"

namespace gctap::hotspot {

/// What -Xlog writes, from JDK 9 on.
Format unified_format();

/// What JDK 8 and earlier wrote.
Format old_format();

}  // namespace gctap::hotspot
