// Allocations of large objects force one collection after another.
#pragma once

#include <bit>

#include "../rule.hpp"

namespace diagnosis {

/// Only a collection of the whole heap frees .NET's large objects. Larger ones than these are too dear to copy.
inline void advise_higher_threshold(Finding& finding, std::int64_t size) {
    append(finding.advice, "ArrayPool<T>.Shared keeps buffers for that.");
    if (size == 0 || size >= megabyte) return;
    const auto threshold = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size) + 1));
    finding.remedy.environment["DOTNET_GCLOHThreshold"] = fmt::format("{:#x}", threshold);
    append(finding.advice, fmt::format("A threshold of {} makes these ordinary objects.", bytes_text(threshold)));
}

inline Found find_large_objects(Case& c) {
    const Entry forced = c.unclaimed[Cause::large_objects];
    const Cost cost = c.cost_of(forced);
    if (forced.cycles < 5 || !c.harms(cost, 0.02, noticeable / 2)) return {};
    c.claim({Cause::large_objects});
    const Evidence& e = c.evidence;
    Finding finding{.cost = cost.wall, .code = e.large_allocators.code.top()};
    for (const Blame* blame : {&e.large_allocators, &e.large_callers, &e.allocators}) {
        if (finding.thread.empty()) finding.thread = blame->threads.to_blame();
    }
    const std::int64_t size = e.largest_object;
    finding.evidence = fmt::format("Allocations of large objects{} forced {}. {}",
                                   size > 0 ? ", of up to " + bytes_text(size) + "," : "",
                                   counted(forced.cycles, "collection"), c.toll(forced));
    finding.figures = Case::figures_of(forced);
    if (size > 0) finding.figures.add("object_bytes", size);

    finding.advice = "Reuse the large buffers, or split them into smaller ones.";
    if (c.setup.is(Collector::dotnet)) advise_higher_threshold(finding, size);
    if (!c.setup.is(Collector::g1)) return finding;
    if (const auto region = c.setup.number("G1HeapRegionSize"); region > 0) {
        append(finding.advice, fmt::format("With regions of {}, G1 treats an object of {} or more as humongous.",
                                           bytes_text(*region), bytes_text(*region / 2)));
    }
    // G1 works badly with only a few regions.
    constexpr std::int64_t least_regions = 32;
    const std::int64_t largest = std::min((c.setup.major_version >= 18 ? 512 : 32) * megabyte,
                                          c.memory.heap.limit().value_or(0) / least_regions);
    std::int64_t region = megabyte;
    while (region / 2 <= size && region <= largest) region *= 2;
    if (size == 0 || region > largest) {
        c.advise_larger_heap(finding, 4 * c.memory.heap.limit().value_or(0));
    } else {
        finding.remedy.flags = {"-XX:G1HeapRegionSize=" + flag_size(region)};
        append(finding.advice, finding.remedy.flags[0] + " makes these ordinary objects.");
    }
    return finding;
}

inline constexpr Rule large_objects{"large-objects", 40, PauseEnd::hook_name, nullptr, {}, find_large_objects};

}  // namespace diagnosis
