// Buffers outside the heap run out, and only a collection frees them.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_direct_memory(Case& c) {
    const Entry forced = c.unclaimed[Cause::direct_memory];
    const Cost cost = c.cost_of(forced);
    if (forced.cycles < 3 || !c.harms(cost, 0.01, noticeable / 2)) return {};
    c.claim({Cause::direct_memory});
    const Blame& callers = c.evidence.direct_callers;
    Finding finding{.cost = cost.wall, .thread = callers.threads.to_blame(), .code = callers.code.top()};
    const auto limit = c.memory.direct.limit;
    finding.evidence =
        fmt::format("Memory outside the heap reached its limit{}, and the runtime ran {} to free dropped buffers. {}",
                    limit ? " of " + bytes_text(*limit) : "", counted(forced.cycles, "collection"), c.toll(forced));
    finding.figures = Case::figures_of(forced).add("direct_limit_bytes", limit);

    finding.advice = "Pool the buffers, or use smaller ones.";
    if (!c.setup.is_hotspot()) return finding;
    const std::int64_t spare =
        c.setup.memory_limit_bytes.value_or(INT64_MAX) / 4 * 3 - c.setup.heap_max_bytes.value_or(0);
    if (limit && spare / 2 >= *limit) {
        finding.remedy.flags = {"-XX:MaxDirectMemorySize=" + flag_size(std::min(*limit * 8, spare))};
        append(finding.advice, finding.remedy.flags[0] + " makes these collections rarer.");
    }
    append(finding.advice, "Do not disable explicit collections: allocating a buffer would then fail.");
    return finding;
}

inline constexpr Rule direct_memory{"direct-memory", 20, MemoryUse::hook_name, nullptr, {}, find_direct_memory};

}  // namespace diagnosis
