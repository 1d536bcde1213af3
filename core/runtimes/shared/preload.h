#pragma once

#include "runtimes/shared/launch.h"

namespace gctap {

/// Adds the library that finds HotSpot, Node, CPython and Boehm to LD_PRELOAD, after the user's own.
void inject_preload(Launch& launch, const std::string& probes);

}  // namespace gctap
