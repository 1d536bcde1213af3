// All that is reported of one dump. It is small, and outlives the graph.
#pragma once

#include "heap/census.h"
#include "heap/holders.h"
#include "heap/progress.h"

namespace gctap::heap {

/// A group of the dominator tree, for the page.
struct Branch {
    std::uint32_t parent = 0;
    std::string object_class;
    std::string field;
    bool shared = false;
    std::uint64_t instances = 0;
    std::uint64_t retained_bytes = 0;
    std::uint64_t retained_objects = 0;
    std::size_t holder_rank = 0;  ///< 0 unless it is a holder
};

struct Analysis {
    std::string runtime;
    bool cut_off = false;
    std::vector<std::string> notes;
    Census census;  ///< with the classes in the order of their bytes, or of their growth
    std::optional<std::int64_t> grown_bytes;
    std::vector<HolderFigures> holders;
    std::vector<LoaderFigures> loaders;
    std::vector<Branch> branches;  ///< the root first, and each after its parent
    BytesByKey bytes_by_key;
};

/// `baseline` is of an earlier dump of the same program, or null.
Analysis analyse(const Graph& graph, const Analysis* baseline, Progress& progress);

}  // namespace gctap::heap
