// The top of the dominator tree, in which the children that are alike have been merged. It is small whatever the heap's
// size, and it shows a leak that is spread over many objects, of which none is large.
#pragma once

#include <array>

#include "heap/dominators.h"

namespace gctap::heap {

using GroupId = std::uint32_t;

/// The objects of one class that the objects of the parent group retain in the same way.
struct Group {
    TypeId type = 0;
    LabelId label = element_label;
    bool shared = false;    ///< several objects refer to each, and its dominator is not one of them
    bool leftover = false;  ///< they are among the graph's leftover loaders
    GroupId parent = 0;
    std::uint32_t depth = 0;
    /// The same for a group that is reached in the same way in another dump of the program.
    std::uint64_t key = 0;
    /// The same, but from its last field or variable on, for when what dominates that has changed.
    std::uint64_t short_key = 0;

    std::uint64_t heads = 0;    ///< the objects whose dominators are in the parent
    std::uint64_t members = 0;  ///< those, and the rest of each list or tree that one of them begins
    std::uint64_t retained_bytes = 0;
    std::uint64_t retained_objects = 0;
    Node largest = no_node;         ///< of the heads
    std::array<Node, 4> samples{};  ///< of the heads
    std::vector<GroupId> children;  ///< the largest ones, largest first; none if it is too small to be looked into
};

struct Groups {
    std::vector<Group> all;  ///< the root's is the first
    /// What all the groups with each key or short key retain, including those that were too small to keep.
    std::unordered_map<std::uint64_t, std::uint64_t> bytes_by_key;
};

Groups group_objects(const Graph& graph, const DominatorTree& tree);

}  // namespace gctap::heap
