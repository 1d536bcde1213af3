#pragma once

#include "runtimes/hotspot/dump/lookup.h"

namespace gctap::hotspot::hprof {

/// The loaders that the JVM can collect, which are all but its own.
std::vector<Id> collectable_loaders(const Survey& survey, Lookup& lookup);

/// Notes in the graph which loaders should have been collected.
void find_leftover_loaders(const Survey& survey, const JavaClasses& classes, heap::Graph& graph);

}  // namespace gctap::hotspot::hprof
