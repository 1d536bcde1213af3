// From evidence to a verdict, by the rules of rules.hpp.
#pragma once

#include "finding.hpp"
#include "memory.hpp"
#include "runtime.hpp"
#include "stretches.hpp"

namespace diagnosis {

/// What is the same for every stretch of a process.
struct Subject {
    const Memory& memory;
    const Runtime& runtime;
    bool runs_on;  // it has not ended
};

/// Judges the stretch that ends `now`. What only its `worst` part shows is added.
Verdict judge(const Evidence& evidence, const std::optional<WorstStretch>& worst, const Subject& subject, Ns now);

/// The findings that cannot be looked for, given the reason for each hook or detail that is unavailable.
std::vector<Gap> gaps_given(const std::map<std::string, std::string>& unavailable);

std::vector<std::string_view> finding_names();

}  // namespace diagnosis
