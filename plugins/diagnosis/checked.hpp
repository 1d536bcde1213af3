#pragma once

#include "case.hpp"

namespace diagnosis {

/// For a verdict without findings: a sentence on each thing that was looked at, with what grew.
std::vector<std::string> what_was_checked(const Case& c);

}  // namespace diagnosis
