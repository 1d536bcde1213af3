// How .NET is given the variables that `gctap tune` tries.
#pragma once

#include "compare/tuning.h"

namespace gctap::dotnet {

inline compare::Change read_tried_variables(std::string_view text) {
    return compare::read_variables(text, {"DOTNET_", "COMPlus_"});
}

inline constexpr compare::Tunable tunable{".NET", read_tried_variables, compare::apply_variables};

}  // namespace gctap::dotnet
