// How CPython is given the code that `gctap tune` tries. trial.c does the rest, inside CPython.
#pragma once

#include "compare/tuning.h"
#include "system/scan.h"

namespace gctap::cpython {

inline compare::Change read_tried_code(std::string_view text) {
    text = trimmed(text);
    return !text.starts_with('-') && contains(text, "gc.") ? compare::Change{{}, std::string(text)} : compare::Change{};
}

inline compare::Environment apply_tried_code(const compare::Change& change,
                                             const std::set<std::string>& /*collectors*/) {
    std::string code = "import gc\n" + change.code + "\n";
    // Tried thresholds win over those that the program sets later.
    if (contains(change.code, "set_threshold")) code += "gc.set_threshold = lambda *thresholds: None\n";
    return {{"GCTAP_TRIAL_CPYTHON", code}};
}

}  // namespace gctap::cpython
