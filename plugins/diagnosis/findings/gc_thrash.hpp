// Live data nearly fills the heap, so collections come one after another and free little.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

/// Go's trace shows neither setting, and either can keep the goal this low. So the remedy sets both.
inline void describe_tight_goal(const HeapGoals& goals, const Case& c, const Entry& full, Finding& finding) {
    finding.evidence =
        fmt::format("In {}, the heap's goal was {} on average, with {} alive. {}", counted(goals.cycles, "collection"),
                    bytes_text(goals.mean_goal()), bytes_text(goals.mean_live()), c.toll(full));
    finding.figures = Case::figures_of(full).add("live_bytes", goals.mean_live()).add("goal_bytes", goals.mean_goal());
    // The limit also covers stacks and the runtime's own tables.
    const std::int64_t megabytes =
        std::max(goals.mean_live(), c.memory.heap.live().value_or(0)) / megabyte * 9 / 4 + 16;
    finding.remedy.environment = {{"GOGC", "100"}, {"GOMEMLIMIT", fmt::format("{}MiB", (megabytes + 15) / 16 * 16)}};
    finding.advice =
        "Either GOMEMLIMIT is too near the live data, or GOGC is low. Keep less alive, or let the heap reach twice the "
        "live data if the process may have that much.";
}

inline Found find_gc_thrash(Case& c) {
    const Entry full = c.unclaimed[Cause::full_heap];
    const Cost cost = c.cost_of(full);
    if ((full.stopped.count < 3 && !c.is_large(cost)) || !c.harms(cost, 0.08, 2 * noticeable)) return {};
    c.claim({Cause::full_heap});
    Finding finding{.cost = cost.wall};
    if (c.evidence.tight_goals.cycles > 0) {
        describe_tight_goal(c.evidence.tight_goals, c, full, finding);
        return finding;
    }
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
