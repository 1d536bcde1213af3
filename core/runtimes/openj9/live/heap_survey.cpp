#include "runtimes/openj9/live/heap_survey.h"

#include <algorithm>
#include <array>
#include <map>

#include "system/scan.h"

namespace gctap::openj9 {
namespace {

constexpr std::int64_t most_regions = 1 << 24;
constexpr std::size_t most_records = 1 << 18;
constexpr std::int64_t most_nodes = 1024;
/// Metronome's regions are small, and no event lists more than this many.
constexpr std::int64_t most_listed_regions = 1 << 16;

/// In the words of OpenJ9's own tracers, by RegionType.
constexpr std::array state_names{"RESERVED", "FREE",    "SMALL",     "LARGE", "ARRAYLET_LEAF",
                                 "AO",       "AO_IDLE", "AO_MARKED", "OTHER"};

const char* state_of(RegionType type) { return state_names[static_cast<std::size_t>(type)]; }

template <class E>
E at_moment_of(const HeapRegions& heap) {
    return E(heap.time()).cycle(heap.cycle()).at(heap.at()).scope(heap.scope()).kind(heap.raw.kind);
}

void publish_nodes(const HeapSurvey& survey, NumaPlacement event, Sink& sink) {
    // The last line is for what is bound to no node.
    std::vector nodes(survey.nodes + 1, Node().regions(0).committed(0).free(0).threads(0).gc_threads(0));
    for (std::int64_t number = 0; number < survey.nodes; ++number) nodes[number].node(number);
    const auto line = [&](std::int64_t node) -> Node& {
        return node >= 0 && node < survey.nodes ? nodes[node] : nodes.back();
    };
    for (const auto& [kind, address, count] : survey.runs) {
        gctap_node& node = line(kind.node).raw;
        node.regions += count;
        node.committed += kind.committed != 0 ? count : 0;
        node.free += kind.type == RegionType::free ? count : 0;
    }
    for (const auto& [kind, count] : survey.groups) {
        gctap_node& node = line(kind.node).raw;
        node.threads += count;
        node.gc_threads += kind.collects != 0 ? count : 0;
    }
    sink.publish(event.nodes(nodes).age(Ns{}));
}

struct Tally {
    std::map<RegionType, std::int64_t> states;
    std::int64_t local = 0;
    std::int64_t foreign = 0;
    std::int64_t mutators = 0;
};

/// A context of Balanced's counts the regions that have a pool of memory, and among its local ones the free ones too.
std::vector<Tally> tally_contexts(const HeapSurvey& survey) {
    const Tally empty{{{RegionType::ordered, 0}, {RegionType::idle, 0}, {RegionType::marked, 0}}};
    std::vector tallies(survey.contexts.size(), empty);
    for (std::size_t index = 0; index < tallies.size(); ++index)
        tallies[index].local = survey.contexts[index].free_regions;
    for (const auto& [kind, address, count] : survey.runs) {
        if (kind.context < 0 || kind.context >= std::ssize(tallies)) continue;
        Tally& tally = tallies[kind.context];
        if (!tally.states.contains(kind.type)) continue;
        tally.states[kind.type] += count;
        (kind.stolen != 0 ? tally.foreign : tally.local) += count;
    }
    for (const auto& [kind, count] : survey.groups) {
        if (kind.is_mutator != 0 && kind.context >= 0 && kind.context < std::ssize(tallies))
            tallies[kind.context].mutators += count;
    }
    return tallies;
}

/// The other policies have no contexts, so each space stands for one: the nursery if there is one, and the rest.
std::vector<Tally> tally_spaces(const HeapSurvey& survey) {
    std::vector<Tally> tallies(2);
    for (const auto& [kind, address, count] : survey.runs) {
        if (kind.committed != 0) tallies[kind.in_nursery != 0 ? 0 : 1].states[kind.type] += count;
    }
    if (tallies[0].states.empty()) tallies.erase(tallies.begin());
    for (const auto& [kind, count] : survey.groups) tallies[0].mutators += kind.is_mutator != 0 ? count : 0;
    return tallies;
}

void publish_contexts(const HeapSurvey& survey, AllocContexts event, Sink& sink) {
    const bool has_contexts = !survey.contexts.empty();
    const std::vector<Tally> tallies = has_contexts ? tally_contexts(survey) : tally_spaces(survey);
    std::vector<std::vector<RegionCount>> states(tallies.size());
    std::vector<Context> contexts(tallies.size());
    for (std::size_t index = 0; index < tallies.size(); ++index) {
        const Tally& tally = tallies[index];
        std::int64_t regions = 0;
        for (const auto& [type, count] : tally.states) {
            states[index].push_back(RegionCount().state(state_of(type)).regions(count));
            regions += count;
        }
        Context& context = contexts[index].regions(regions).states(states[index]).mutators(tally.mutators);
        if (has_contexts) {
            context.name("MPAOL").node(if_read(survey.contexts[index].node)).local(tally.local).foreign(tally.foreign);
        } else {
            context.name(tallies.size() == 1 ? "heap" : index == 0 ? "nursery" : "tenure");
        }
    }
    sink.publish(event.contexts(contexts));
}

void publish_regions(const HeapSurvey& survey, HeapRegions event, Sink& sink) {
    const bool has_nursery = std::ranges::any_of(survey.runs, [](auto& run) { return run.kind.in_nursery != 0; });
    std::vector<Region> regions;
    regions.reserve(survey.regions);
    for (const auto& [kind, address, count] : survey.runs) {
        const bool is_tenure = has_nursery && kind.in_nursery == 0;
        Region region = Region().size_bytes(kind.size_bytes).state(state_of(kind.type)).for_mutators(!is_tenure);
        region.space(is_tenure ? "tenure" : has_nursery ? "nursery" : "heap").committed(kind.committed != 0);
        region.free(kind.type == RegionType::free || kind.type == RegionType::idle);
        for (std::int64_t index = 0; index < count; ++index)
            regions.push_back(region.address(static_cast<std::int64_t>(address + index * kind.size_bytes)));
    }
    sink.publish(event.regions(regions));
}

}  // namespace

bool HeapSurvey::add_runs(std::string_view bytes) {
    while (const auto run = eat_struct<RegionRun>(bytes)) {
        if (run->count <= 0 || run->count > most_regions - regions || run->kind.type > RegionType::other ||
            run->kind.size_bytes < 0 || run->kind.size_bytes > (std::int64_t{1} << 56) / run->count) {
            return false;
        }
        // A survey that is too large does not close.
        if (runs.size() == most_records) return true;
        regions += runs.emplace_back(*run).count;
    }
    return bytes.empty();
}

bool HeapSurvey::add_groups(std::string_view bytes) {
    while (const auto group = eat_struct<ThreadGroup>(bytes)) {
        if (group->count <= 0 || group->count > most_regions || groups.size() == most_records) return false;
        threads += groups.emplace_back(*group).count;
    }
    return bytes.empty();
}

bool HeapSurvey::close(const Survey& survey, std::string_view bytes) {
    nodes = survey.nodes;
    while (const auto context = eat_struct<ContextFacts>(bytes)) {
        if (context->free_regions < 0 || context->free_regions > regions) return false;
        contexts.push_back(*context);
    }
    return survey.regions == regions && survey.threads == threads && nodes >= 0 && nodes <= most_nodes &&
           std::ssize(contexts) <= most_nodes;
}

void HeapSurvey::publish(const HeapRegions& heap, const Demand& demand, Sink& sink) const {
    // This comes first, so that the feed makes none of its own from the regions.
    if (demand.wants<NumaPlacement>() && heap.at() != Moment::exit)
        publish_nodes(*this, at_moment_of<NumaPlacement>(heap), sink);
    if (demand.wants<HeapRegions>() && regions <= most_listed_regions) publish_regions(*this, heap, sink);
    if (demand.wants<AllocContexts>() && (heap.scope() != Scope::local || demand.wants(Detail::local_cycles)))
        publish_contexts(*this, at_moment_of<AllocContexts>(heap), sink);
}

}  // namespace gctap::openj9
