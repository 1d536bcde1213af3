// Buffers outside the heap run out, and only a collection frees them.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

/// Ruby starts a minor cycle after so many bytes from malloc, and makes it a major one after more.
inline void advise_higher_malloc_limits(const Case& c, Finding& finding) {
    const auto limit = [&](const std::string& name, std::int64_t usual) {
        const std::int64_t set = std::max(c.setup.number(name).value_or(0), c.setup.number(name + "_MAX").value_or(0));
        return std::clamp(set, usual, megabyte << 20);
    };
    const std::int64_t minor = limit("RUBY_GC_MALLOC_LIMIT", 32 * megabyte);
    const std::int64_t major = limit("RUBY_GC_OLDMALLOC_LIMIT", 128 * megabyte);
    finding.advice = "Reuse large strings and arrays, or free them early with clear.";
    // Nothing tells how much the process holds from malloc, so its garbage gets no more than a quarter of its memory.
    const std::int64_t factor = std::min<std::int64_t>(c.setup.memory_limit_bytes.value_or(8 * major) / 4 / major, 4);
    if (factor < 2) return;
    for (const auto& [name, size] : {std::pair{"RUBY_GC_MALLOC_LIMIT", minor}, {"RUBY_GC_OLDMALLOC_LIMIT", major}}) {
        for (const char* suffix : {"", "_MAX"})
            finding.remedy.environment[std::string(name) + suffix] = std::to_string(factor * size);
    }
    append(finding.advice, fmt::format("Higher limits make these collections rarer, and let up to {} of garbage wait.",
                                       bytes_text(factor * major)));
}

inline Found find_direct_memory(Case& c) {
    const Entry forced = c.unclaimed[Cause::direct_memory];
    const Cost cost = c.cost_of(forced);
    // In Ruby this is one of the two ordinary reasons to collect, so it takes more to be an ill.
    const bool harms =
        c.setup.is(Collector::ruby) ? c.harms(cost, 0.08, 2 * noticeable) : c.harms(cost, 0.01, noticeable / 2);
    if (forced.cycles < 3 || !harms) return {};
    c.claim({Cause::direct_memory});
    const Blame& callers = c.evidence.direct_callers;
    Finding finding{.cost = cost.wall, .thread = callers.threads.to_blame(), .code = callers.code.top()};
    const auto limit = c.memory.direct.limit;
    finding.evidence =
        fmt::format("Memory outside the heap reached its limit{}, and the runtime ran {} to free dropped buffers. {}",
                    limit ? " of " + bytes_text(*limit) : "", counted(forced.cycles, "collection"), c.toll(forced));
    finding.figures = Case::figures_of(forced).add("direct_limit_bytes", limit);

    finding.advice = "Pool the buffers, or use smaller ones.";
    if (c.setup.is(Collector::ruby)) advise_higher_malloc_limits(c, finding);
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
