#pragma once

#include "live/runtime.h"

namespace gctap::dotnet {

/// CoreCLR loads the probe as a profiler, which passes on the events of an EventPipe session.
Runtime runtime();

}  // namespace gctap::dotnet
