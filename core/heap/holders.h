#pragma once

#include <optional>

#include "heap/accumulation.h"
#include "heap/paths.h"

namespace gctap::heap {

/// One object in which memory accumulates, or several that are reached in the same way.
struct HolderFigures {
    Path path;  ///< to one of them
    std::string object_class;
    std::string short_class;
    std::uint64_t instances = 0;
    std::uint64_t retained_bytes = 0;
    std::uint64_t retained_objects = 0;
    std::optional<std::int64_t> grown_bytes;
    /// What it is a collection of; empty if it is none.
    std::string element_class;
    std::string short_element_class;
    std::uint64_t elements = 0;
    bool is_chain = false;  ///< it is the first of its elements, and each leads to the next
    /// Another way to the same object, which must be cut too.
    std::optional<Path> other_path;
    std::vector<GroupId> groups;
};

/// Class loaders that should have been unloaded, and are kept in the same way.
struct LoaderFigures {
    Path path;
    std::string object_class;
    std::string short_class;
    std::string reason;
    std::uint64_t instances = 0;
    std::uint64_t retained_bytes = 0;
};

using BytesByKey = std::unordered_map<std::uint64_t, std::uint64_t>;

/// The largest first; or, with the figures of an earlier dump, those that grew most.
std::vector<HolderFigures> find_holders(const Graph& graph, const DominatorTree& tree, const Groups& groups,
                                        const BytesByKey* baseline);

std::vector<LoaderFigures> find_leftover_loaders(const Graph& graph, const DominatorTree& tree);

}  // namespace gctap::heap
