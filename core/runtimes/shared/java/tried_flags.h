#pragma once

#include <algorithm>

#include "compare/tuning.h"

namespace gctap::jvmti {

/// For Tunable::read.
inline compare::Change read_tried_flags(std::string_view text) {
    const std::vector<std::string> flags = compare::split_flags(text);
    const auto is_flag = [](const std::string& word) { return word.starts_with('-'); };
    const auto is_jvms_alone = [](const std::string& word) { return !word.starts_with("--"); };
    if (!std::ranges::all_of(flags, is_flag) || std::ranges::none_of(flags, is_jvms_alone)) return {};
    return {flags, ""};
}

}  // namespace gctap::jvmti
