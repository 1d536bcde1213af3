// The heap's totals, and its figures by class.
#pragma once

#include <array>
#include <optional>

#include "heap/dominators.h"

namespace gctap::heap {

struct ClassFigures {
    std::string name;
    std::uint64_t objects = 0;
    std::uint64_t bytes = 0;
    /// By those of its objects that no other of them retains.
    std::uint64_t retained_bytes = 0;
    std::optional<std::int64_t> grown_bytes;
};

struct Census {
    std::uint64_t objects = 0;
    std::uint64_t bytes = 0;
    std::uint64_t reachable_bytes = 0;
    /// What only references of each Weakness, or stronger ones, keep.
    std::array<std::uint64_t, 3> weakly_kept_bytes{};
    /// What the values of weak tables retain, whose keys are reachable. It is part of what those keys retain.
    std::uint64_t ephemeron_bytes = 0;
    std::uint64_t unreachable_bytes = 0;
    /// Classes of one name count as one. Objects count whether they are reachable or not.
    std::vector<ClassFigures> classes;
};

Census take_census(const Graph& graph, const DominatorTree& tree);

}  // namespace gctap::heap
