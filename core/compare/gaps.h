// What keeps a comparison from showing that nothing got worse. Each gap is a sentence, and fails --fail-on-worse.
#pragma once

#include "compare/differences.h"

namespace gctap::compare {

/// Signs that the later runs of a program did not do all of its work, or were not seen in full. Their figures may then
/// be too good.
std::vector<std::string> gaps_in_runs(const std::string& title, const Runs& before, const Runs& after);

}  // namespace gctap::compare
