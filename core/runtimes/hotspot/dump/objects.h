// The second pass over an hprof file, which reads the objects' references on several threads.
#pragma once

#include "runtimes/hotspot/dump/java_classes.h"

namespace gctap::hotspot::hprof {

/// For each shape, the least distance from one of its objects to the next object; 0 if that is not known.
using Gaps = std::vector<std::uint32_t>;
constexpr std::uint32_t widest_gap = 2048;

/// Defines each instance and array. Until their sizes are worked out, a shape's `bytes` is an array's length.
Gaps read_objects(heap::Reading& reading, const Survey& survey, const JavaClasses& classes, heap::Graph& graph);

}  // namespace gctap::hotspot::hprof
