// Buffers outside the heap run out, and only a collection frees them.
#include "rules.hpp"

namespace diagnosis::direct_memory {

Decision decide(const Case& c) {
    const Entry& forced = c.unclaimed[Cause::direct_memory];
    const Harm least = c.runtime.traits.collects_for_malloc ? harm_if_routine : harm;
    if (forced.cycles < least_cycles || !c.harms(c.cost_of(forced), least)) return {};
    return claim({Cause::direct_memory});
}

Finding describe(const Case& c) {
    const Entry& forced = c.unclaimed[Cause::direct_memory];
    const Blame& callers = c.evidence.direct_callers;
    Finding finding{.cost = c.cost_of(forced).wall, .thread = callers.threads.to_blame(), .code = callers.code.top()};
    if (!finding.code) finding.code = c.evidence.buffer_makers.top();
    const auto limit = c.memory.direct.limit;
    finding.evidence = fmt::format("Memory outside the heap {}, and the runtime ran {} to free dropped buffers. {}",
                                   limit ? "reached its limit of " + bytes_text(*limit) : "was allocated fast",
                                   counted(forced.cycles, "collection"), c.cost_text(forced));
    if (finding.code && callers.code.total() == 0)
        append(finding.evidence, fmt::format("This {} makes most of the buffers.", finding.code->noun()));
    finding.figures = Case::figures_of(forced).add("direct_limit_bytes", limit);

    finding.advice = "Pool the buffers, or use smaller ones.";
    c.runtime.advise_more_direct_memory(finding, c);
    return finding;
}

}  // namespace diagnosis::direct_memory
