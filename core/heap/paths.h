// How an object is reached from a root, in the program's own words.
#pragma once

#include "heap/dominators.h"

namespace gctap::heap {

struct Step {
    std::string object_class;  ///< for a class or a module, its own name
    std::string field;         ///< that leads on; "[]" for an element, and empty in the last step
    std::uint64_t repeats = 1;
    std::string title;  ///< if it has one

    const std::string& caption() const { return title.empty() ? object_class : title; }
    bool operator==(const Step&) const = default;
};

struct Path {
    std::string root;
    std::vector<Step> steps;
    /// What the program calls the last object: "Shop.sessions".
    std::string name;
    /// The last object, which for an inner one is the collection that it is a part of.
    Node end = no_node;
};

/// With `whole`, a path to an inner part of a collection ends at the collection.
Path path_to(const Graph& graph, const DominatorTree& tree, Node node, bool whole);

/// A path whose last reference comes from `referrer`.
Path path_through(const Graph& graph, const DominatorTree& tree, Node referrer, Node node);

}  // namespace gctap::heap
