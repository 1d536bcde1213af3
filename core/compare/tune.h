// The command `gctap tune`.
#pragma once

#include <optional>
#include <span>

#include "compare/tuning.h"
#include "system/clock.h"

namespace gctap::compare {

struct TuneFlags {
    std::vector<std::string> command;
    std::vector<std::string> tries;
    int runs = 3;
    std::string format;
    bool smallest = false;
    double max_stopped_percent = 5;
    std::optional<Ns> max_pause;
};

/// Returns the exit status, or throws Error.
int tune(const TuneFlags& flags, std::span<const Tunable> tunables);

}  // namespace gctap::compare
