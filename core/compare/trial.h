// One change that `gctap tune` tries, and whether it helped.
#pragma once

#include "compare/differences.h"

namespace gctap::compare {

struct Trial {
    Change change;
    std::string finding;               ///< whose remedy it is; empty for a --try
    const Tunable* tunable = nullptr;  ///< null if no runtime of the command takes the change
    Runs runs;
    std::string failure;         ///< why it failed, if it did
    bool cures_failure = false;  ///< the command fails as it is, and succeeded in every run of this trial
    Differences differences;     ///< from the command as it is
    Verdict verdict = Verdict::unclear;
};

/// Whether the differences, taken together, are a gain.
Verdict overall_verdict(const Differences& differences);

/// Whether overall_verdict() looks at this figure.
bool can_decide(const Figure& figure);

/// Null if no trial is better.
const Trial* best_of(const std::vector<Trial>& trials);

}  // namespace gctap::compare
