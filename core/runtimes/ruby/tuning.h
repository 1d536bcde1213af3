// How Ruby is given the variables that `gctap tune` tries.
#pragma once

#include "compare/tuning.h"

namespace gctap::ruby {

inline compare::Change read_tried_variables(std::string_view text) { return compare::read_variables(text, {"RUBY"}); }

inline constexpr compare::Tunable tunable{"Ruby", read_tried_variables, compare::apply_variables};

}  // namespace gctap::ruby
