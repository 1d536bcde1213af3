// From where regions and threads are to numa_placement and alloc_contexts. No system call is made here.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "events/sink.h"

namespace gctap {

struct Placement {
    std::set<int> nodes;                      ///< that have memory or CPUs
    std::vector<std::optional<int>> regions;  ///< the node of each region of the event, if it has one
    std::map<std::pair<bool, std::set<int>>, std::int64_t> threads;  ///< how many, by (is GC, nodes it may run on)
    std::map<int, std::int64_t> last_ran;
    std::map<int, std::int64_t> resident_bytes;
    bool residency = false;  ///< whether the last two are known
    Ns age{};
    std::string problem;
};

void publish_nodes(const HeapRegions& heap, const Placement& placement, Sink& sink);

/// A context is a space on a node that mutators run on. A region that lies where no mutator may run is foreign, and
/// counts under the node that has most mutators.
void publish_contexts(const HeapRegions& heap, const Placement& placement, Sink& sink);

}  // namespace gctap
