#pragma once

#include "heap/graph.h"

namespace gctap::heap {

/// Stores the nearest dominator of each object in `part`. Where `dominators` has the root already, that must be right.
/// `part` must hold the root, and each reachable object that refers to any of its other objects.
///
/// This is Georgiadis's Semi-NCA. It takes O(m log n) time, and 16 bytes an object and 4 a reference outside the tree.
void find_dominators(const Graph& graph, Bits& part, Array<Node>& dominators);

}  // namespace gctap::heap
