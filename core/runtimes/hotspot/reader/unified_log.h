#pragma once

#include "replay/reader.h"

namespace gctap::hotspot {

/// What -Xlog writes, from JDK 9 on.
Format unified_format();

}  // namespace gctap::hotspot
