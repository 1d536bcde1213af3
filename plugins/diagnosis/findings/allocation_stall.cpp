// The program allocates faster than a concurrent collector frees, so its threads wait for memory.
#include "rules.hpp"

namespace diagnosis::allocation_stall {
namespace {

Cost all_waits(const Case& c) {
    Cost cost = c.unclaimed[Cause::no_memory].stalled;
    cost.add(c.unclaimed[Cause::no_memory].stopped);
    return cost;
}

}  // namespace

Decision decide(const Case& c) {
    const Cost cost = all_waits(c);
    if (!c.harms(cost, harm) && cost.longest_work < long_wait) return {};
    return claim({Cause::no_memory});
}

Finding describe(const Case& c) {
    const Entry& waits = c.unclaimed[Cause::no_memory];
    const Cost cost = all_waits(c);
    const Blame& stalled = c.evidence.stalled;
    Finding finding{
        .cost = cost.wall, .thread = c.evidence.allocators.threads.to_blame(), .code = c.evidence.top_allocator()};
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
    append(finding.evidence, longest_waiter_text(stalled.threads));
    if (finding.code || stalled.code.total() > 0)
        append(finding.evidence, finding.code ? allocating_line_text(*finding.code, c.evidence.allocators.code)
                                              : "This line waited most.");
    if (!finding.code) finding.code = stalled.code.top();
    finding.figures.add("stalls", cost.count).add("stalled_ms", cost.wall).add("longest_ms", cost.longest_wall);

    finding.advice = "The program allocates faster than the collector frees. Allocate less.";
    c.runtime.advise_larger_heap(finding, c);
    return finding;
}

}  // namespace diagnosis::allocation_stall
