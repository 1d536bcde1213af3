#pragma once

#include "replay/reader.h"

namespace gctap::hotspot::legacy {

/// What -verbose:gc, -Xloggc and -XX:+PrintGCDetails write, up to JDK 8.
Format format();

}  // namespace gctap::hotspot::legacy
