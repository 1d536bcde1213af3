#pragma once

#include "live/runtime.h"

namespace gctap {

/// Every runtime that gctap can trace live.
const std::vector<Runtime>& runtimes();

}  // namespace gctap
