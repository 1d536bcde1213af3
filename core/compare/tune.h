// The command `gctap tune`.
#pragma once

#include <span>

#include "compare/tuning.h"

namespace gctap::compare {

struct TuneFlags {
    std::vector<std::string> command;
    std::vector<std::string> tries;
    int runs = 3;
    std::string format;
};

/// Returns the exit status, or throws Error.
int tune(const TuneFlags& flags, std::span<const Tunable> tunables);

}  // namespace gctap::compare
