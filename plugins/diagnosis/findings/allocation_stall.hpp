// The program allocates faster than a concurrent collector frees, so its threads wait for memory.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_allocation_stall(Case& c) {
    const Entry waits = c.unclaimed[Cause::no_memory];
    Cost cost = waits.stalled;
    cost.add(waits.stopped);
    if (!c.harms(cost, 0.02) && cost.longest_work < noticeable) return {};
    c.claim({Cause::no_memory});
    const Blame& stalled = c.evidence.stalled;
    Finding finding{.cost = cost.wall,
                    .thread = c.evidence.allocators.threads.to_blame(),
                    .code = c.evidence.allocators.code.top()};
    if (const Cost& stalls = waits.stalled; stalls.count > 0) {
        finding.evidence =
            fmt::format("{} for the collector to free memory took {} in all, at worst {}.",
                        counted(stalls.count, "wait"), time_text(stalls.wall), time_text(stalls.longest_wall));
    }
    if (const Cost& stops = waits.stopped; stops.count > 0) {
        append(finding.evidence,
               fmt::format("The collector fell behind, and finished {} with the program stopped, for {}.",
                           counted(stops.count, "cycle"), c.took(stops.wall)));
    }
    for (const auto& held : stalled.threads.top_pools(1)) {
        append(finding.evidence, fmt::format("\"{}\" waited most: {}.", held.name, time_text(Ns(held.amount))));
    }
    if (finding.code || stalled.code.total() > 0)
        append(finding.evidence, finding.code ? "This line allocates most." : "This line waited most.");
    if (!finding.code) finding.code = stalled.code.top();
    finding.figures.add("stalls", cost.count).add("stalled_ms", cost.wall).add("longest_ms", cost.longest_wall);

    finding.advice = "The program allocates faster than the collector frees. Allocate less.";
    c.advise_larger_heap(finding, 4 * c.memory.heap.limit().value_or(0));
    return finding;
}

inline constexpr Rule allocation_stall{"allocation-stall",
                                       90,
                                       Stall::hook_name,
                                       nullptr,
                                       {"heap-growth", "gc-thrash", "allocation-hog", "slow-references"},
                                       find_allocation_stall};

}  // namespace diagnosis
