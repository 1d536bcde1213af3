// How Node is given the flags that `gctap tune` tries. trial.c does the rest, inside Node.
#pragma once

#include <algorithm>

#include "compare/tuning.h"

namespace gctap::node {

inline compare::Change read_tried_flags(std::string_view text) {
    const std::vector<std::string> flags = compare::split_flags(text);
    const auto is_flag = [](const std::string& word) { return word.starts_with("--") && word.size() > 2; };
    return std::ranges::all_of(flags, is_flag) ? compare::Change{flags, ""} : compare::Change{};
}

inline compare::Environment apply_tried_flags(const compare::Change& change,
                                              const std::set<std::string>& /*collectors*/) {
    return {{"GCTAP_TRIAL_NODE", compare::lines_of(change.flags)}};
}

}  // namespace gctap::node
