#pragma once

#include "replay/reader.h"

namespace gctap::hotspot::jfr {

/// Flight Recorder's files from JDK 8u262 on, after the older formats that are refused.
std::vector<Format> formats();

}  // namespace gctap::hotspot::jfr
