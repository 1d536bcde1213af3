// The command `gctap tune --smallest`.
#pragma once

#include "compare/tune.h"

namespace gctap::compare {

/// Returns the exit status, or throws Error.
int tune_smallest(const TuneFlags& flags, std::span<const Tunable> tunables);

}  // namespace gctap::compare
