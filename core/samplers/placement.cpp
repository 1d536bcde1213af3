#include "samplers/placement.h"

#include <algorithm>

namespace gctap {
namespace {

template <class E>
E at_moment_of(const HeapRegions& heap) {
    return E(heap.time()).cycle(heap.cycle()).at(heap.at()).scope(heap.scope()).kind(heap.raw.kind);
}

struct NodeTally {
    std::int64_t regions = 0;
    std::int64_t committed = 0;
    std::int64_t free = 0;
    std::int64_t unknown = 0;
    std::int64_t threads = 0;
    std::int64_t gc_threads = 0;
};

struct ContextTally {
    const char* name;
    std::optional<int> node;
    bool for_mutators = false;
    std::int64_t regions = 0;
    std::int64_t foreign = 0;
    std::optional<std::int64_t> used_bytes;
    std::vector<RegionCount> states;

    void count(const Region& region) {
        ++regions;
        for_mutators = for_mutators || region.for_mutators();
        if (const auto used = region.used_bytes()) used_bytes = used_bytes.value_or(0) + *used;
        if (region.state().empty()) return;
        auto state = std::find_if(states.begin(), states.end(), [&](auto& s) { return s.state() == region.state(); });
        if (state == states.end()) state = states.insert(state, RegionCount().state(region.raw.state));
        state->regions(state->regions() + 1);
    }
};

template <class Map>
typename Map::mapped_type value_or_zero(const Map& map, const typename Map::key_type& key) {
    const auto found = map.find(key);
    return found != map.end() ? found->second : 0;
}

}  // namespace

void publish_nodes(const HeapRegions& heap, const Placement& placement, Sink& sink) {
    std::map<int, NodeTally> tallies;
    NodeTally any;
    for (const int node : placement.nodes) tallies[node] = {};
    const auto regions = heap.regions();
    for (std::size_t index = 0; index < regions.size(); ++index) {
        const Region& region = regions[index];
        const std::optional<int>& node = placement.regions[index];
        NodeTally& tally = node ? tallies[*node] : any;
        ++tally.regions;
        tally.committed += region.committed() ? 1 : 0;
        tally.free += region.free() ? 1 : 0;
        tally.unknown += !node && region.committed() && !region.free() ? 1 : 0;
    }
    for (const auto& [kind, count] : placement.threads) {
        const auto& [gc, nodes] = kind;
        NodeTally& tally = nodes.size() == 1 ? tallies[*nodes.begin()] : any;
        tally.threads += count;
        tally.gc_threads += gc ? count : 0;
    }

    const bool has_regions = GCTAP_HAS(&heap.raw, regions) != 0;
    const auto line = [&](const NodeTally& tally) {
        Node node;
        if (has_regions) node.regions(tally.regions).committed(tally.committed).free(tally.free).unknown(tally.unknown);
        return placement.threads.empty() ? node : node.threads(tally.threads).gc_threads(tally.gc_threads);
    };
    std::vector<Node> nodes;
    for (const auto& [number, tally] : tallies) {
        Node& node = nodes.emplace_back(line(tally).node(number));
        if (!placement.residency) continue;
        node.last_ran(value_or_zero(placement.last_ran, number));
        node.resident_bytes(value_or_zero(placement.resident_bytes, number));
    }
    nodes.push_back(line(any));
    const char* problem = has_regions ? placement.problem.c_str() : "the runtime does not tell where its heap lies";
    sink.publish(at_moment_of<NumaPlacement>(heap).nodes(nodes).age(placement.age).problem(problem));
}

void publish_contexts(const HeapRegions& heap, const Placement& placement, Sink& sink) {
    std::map<int, std::int64_t> mutators;
    std::int64_t all_mutators = 0;
    for (const auto& [kind, count] : placement.threads) {
        if (kind.first) continue;
        all_mutators += count;
        for (const int node : kind.second) mutators[node] += count;
    }
    const auto busiest =
        std::max_element(mutators.begin(), mutators.end(), [](auto& a, auto& b) { return a.second < b.second; });

    std::map<std::pair<std::string_view, std::optional<int>>, ContextTally> tallies;
    const auto regions = heap.regions();
    for (std::size_t index = 0; index < regions.size(); ++index) {
        const Region& region = regions[index];
        if (!region.committed()) continue;
        std::optional<int> home = placement.regions[index];
        const bool foreign = home && !mutators.empty() && !mutators.contains(*home);
        if (foreign) home = busiest->first;
        ContextTally& tally =
            tallies.try_emplace({region.space(), home}, ContextTally{region.raw.space, home}).first->second;
        tally.count(region);
        tally.foreign += foreign ? 1 : 0;
    }

    std::vector<Context> contexts;
    for (const auto& [key, tally] : tallies) {
        Context& context = contexts.emplace_back();
        context.name(tally.name).regions(tally.regions).states(tally.states).used_bytes(tally.used_bytes);
        const std::int64_t near = tally.node ? value_or_zero(mutators, *tally.node) : all_mutators;
        if (!placement.threads.empty()) context.mutators(tally.for_mutators ? near : 0);
        if (tally.node) context.node(*tally.node).local(tally.regions - tally.foreign).foreign(tally.foreign);
    }
    sink.publish(at_moment_of<AllocContexts>(heap).contexts(contexts));
}

}  // namespace gctap
