// Live data nearly fills the heap, so collections come one after another and free little.
#include "rules.hpp"

namespace diagnosis::gc_thrash {
namespace {

Finding describe_tight_goal(const Case& c, const Entry& full) {
    const HeapGoals& goals = c.evidence.tight_goals;
    Finding finding{.cost = c.cost_of(full).wall};
    finding.evidence =
        fmt::format("In {}, the heap's goal was {} on average, with {} alive. {}", counted(goals.cycles, "collection"),
                    bytes_text(goals.mean_goal()), bytes_text(goals.mean_live()), c.cost_text(full));
    if (goals.mean_roots() > goals.mean_live() / 4) {
        append(finding.evidence,
               fmt::format("Each also scanned {} of stacks and globals, which take room as live data does.",
                           bytes_text(goals.mean_roots())));
    }
    finding.figures = Case::figures_of(full).add("live_bytes", goals.mean_live()).add("goal_bytes", goals.mean_goal());

    finding.advice = "Keep less alive, or give the heap more room above it if the process may have that much.";
    if (!c.leaks()) c.runtime.advise_higher_heap_goal(finding, c, goals);
    return finding;
}

Finding describe_full_heap(const Case& c, const Entry& full) {
    const auto live = c.memory.heap.most_live();
    const auto limit = c.memory.heap.limit();
    Finding finding{.cost = c.cost_of(full).wall};
    if (live && limit) {
        const std::int64_t room = std::max(c.runtime.room_for_old(*limit), std::min(*live, *limit));
        finding.evidence =
            fmt::format("Up to {} survived collections of the whole heap, which has room for {} of long-lived data.",
                        bytes_text(*live), bytes_text(room));
    }
    append(finding.evidence,
           fmt::format("{} of the nearly full heap took {}, at worst {}.", counted(full.stopped.count, "pause"),
                       c.took(full.stopped.wall), time_text(full.stopped.longest_wall)));
    if (const auto& code = c.memory.sites.largest();
        code && code->amount >= live.value_or(0) / 4 && !c.has_found("heap-growth")) {
        finding.code = code;
        append(finding.evidence,
               fmt::format("This {}'s objects hold about {}.", code->noun(), bytes_text(code->amount)));
    }
    finding.figures = Case::figures_of(full).add("live_bytes", live).add("limit_bytes", limit);

    finding.advice = c.leaks() ? "This is what the growth has led to, and it ends when that is fixed."
                               : "The heap is too small for the data that stays alive. Keep less.";
    c.runtime.advise_larger_heap(finding, c);
    return finding;
}

}  // namespace

Decision decide(const Case& c) {
    const Cost cost = c.cost_of(c.unclaimed[Cause::full_heap]);
    if ((cost.count < least_pauses && !c.is_large(cost)) || !c.harms(cost, harm)) return {};
    return claim({Cause::full_heap});
}

Finding describe(const Case& c) {
    const Entry& full = c.unclaimed[Cause::full_heap];
    return c.evidence.tight_goals.cycles > 0 ? describe_tight_goal(c, full) : describe_full_heap(c, full);
}

}  // namespace diagnosis::gc_thrash
