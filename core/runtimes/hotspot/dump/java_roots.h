#pragma once

#include "runtimes/hotspot/dump/lookup.h"

namespace gctap::hotspot::hprof {

/// Makes the graph's root, with a list of locals for each thread. Gives each thread its name as a title.
void add_roots(const Survey& survey, const JavaClasses& classes, Lookup& lookup, heap::Graph& graph);

}  // namespace gctap::hotspot::hprof
