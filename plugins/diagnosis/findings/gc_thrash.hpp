// Live data nearly fills the heap, so collections come one after another and free little.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_gc_thrash(Case& c) {
    const Entry full = c.unclaimed[Cause::full_heap];
    const Cost cost = c.cost_of(full);
    if ((full.stopped.count < 3 && !c.is_large(cost)) || !c.harms(cost, 0.08, 2 * noticeable)) return {};
    c.claim({Cause::full_heap});
    Finding finding{.cost = cost.wall};
    const auto live = c.memory.heap.most_live();
    const auto limit = c.memory.heap.limit();
    if (live && limit) {
        finding.evidence =
            fmt::format("Up to {} survived collections of the whole heap, which has room for {} of long-lived data.",
                        bytes_text(*live), bytes_text(std::max(c.setup.room_for_old(*limit), std::min(*live, *limit))));
    }
    append(finding.evidence,
           fmt::format("{} of the nearly full heap took {}, at worst {}.", counted(full.stopped.count, "pause"),
                       c.took(full.stopped.wall), time_text(full.stopped.longest_wall)));
    if (const auto& code = c.memory.sites.largest();
        code && code->amount >= live.value_or(0) / 4 && !c.earlier("heap-growth")) {
        finding.code = code;
        append(finding.evidence, fmt::format("This line's objects hold about {}.", bytes_text(code->amount)));
    }
    finding.figures = Case::figures_of(full).add("live_bytes", live).add("limit_bytes", limit);

    finding.advice = "The heap is too small for the data that stays alive. Keep less.";
    c.advise_larger_heap(finding, 3 * live.value_or(0));
    return finding;
}

inline constexpr Rule gc_thrash{"gc-thrash",   65, PauseEnd::hook_name, nullptr, {"heap-growth", "slow-references"},
                                find_gc_thrash};

}  // namespace diagnosis
