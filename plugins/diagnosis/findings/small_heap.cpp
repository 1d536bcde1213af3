// The runtime sizes its heap by the live data, and leaves so little room that it marks that data again and again.
#include "rules.hpp"

namespace diagnosis::small_heap {
namespace {

/// Sweeping takes as long in a larger heap, so it is no part of the harm.
Cost marking_of(const Case& c) {
    return c.evidence.goals.cycles > 0 ? c.cost_of(c.unclaimed.sum(ordinary_causes)) : c.evidence.ordinary_marking;
}

}  // namespace

Decision decide(const Case& c) {
    if (!c.runtime.traits.sizes_heap_by_live_data || c.unclaimed.sum(ordinary_causes).cycles < least_cycles) return {};
    const Cost marking = marking_of(c);
    if (!c.harms({marking.count, marking.wall, marking.work}, harm)) return {};
    return claim(ordinary_causes);
}

Finding describe(const Case& c) {
    const std::int64_t cycles = c.unclaimed.sum(ordinary_causes).cycles;
    const Ns marking = marking_of(c).wall;
    Finding finding{.cost = marking};
    finding.evidence =
        fmt::format("{} marked the live data, one every {}. Marking took {}.", counted(cycles, "collection"),
                    time_text((c.now - c.evidence.from) / cycles), c.took(marking));
    finding.figures.add("collections", cycles).add("marking_ms", marking);
    if (const HeapGoals& goals = c.evidence.goals; goals.cycles > 0) {
        append(finding.evidence,
               fmt::format("That is CPU time, assists included, spread over all processors. On average the heap's "
                           "goal was {}, with {} alive.",
                           bytes_text(goals.mean_goal()),
                           goals.mean_live() > 0 ? bytes_text(goals.mean_live()) : "under 1 MB"));
        finding.figures.add("goal_bytes", goals.mean_goal()).add("live_bytes", goals.mean_live());
    }
    finding.figures.add("committed_bytes", c.memory.most_committed);

    finding.advice = "Allocate less, or give the heap more room so that collections are rarer.";
    if (!c.leaks()) c.runtime.advise_room_above_live_data(finding, c);
    return finding;
}

}  // namespace diagnosis::small_heap
