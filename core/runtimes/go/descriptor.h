#pragma once

#include "runtimes/go/gctrace.h"
#include "runtimes/shared/runtime.h"

namespace gctap::go {

inline std::vector<Format> formats() { return {gctrace_format()}; }

std::string advise(const Launch& launch);

/// Go takes no probe, and its trace goes to the program's stderr, which is not ours to take.
inline constexpr Runtime descriptor{.name = "go", .logs = {formats}, .advise = advise};

}  // namespace gctap::go
