// Where in the dominator tree memory accumulates: at the map, and not at the class above it or each entry below it.
#pragma once

#include "heap/groups.h"

namespace gctap::heap {

struct Accumulation {
    enum Form {
        flat,
        chain,  ///< it is the first link, and each link is several objects
        tree,
    };

    GroupId group = 0;
    Form form = flat;
    LabelId link = element_label;  ///< that leads to each link of a chain but the first
};

/// `weights` has each group's bytes, or its growth. No group of the result is below another.
std::vector<Accumulation> find_accumulations(const Graph& graph, const Groups& groups,
                                             std::span<const std::uint64_t> weights);

/// Whether there are several of `below` for each of `above`.
inline bool fans_out(const Group& above, const Group& below) { return below.members >= 4 * above.heads; }

}  // namespace gctap::heap
