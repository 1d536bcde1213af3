// The runtime sizes its heap by the live data, and leaves so little room that it marks that data again and again.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

/// Ruby grows a heap in which too few slots are free, and that costs cycles too. So the heap also starts large.
inline void advise_more_slots(const Case& c, Finding& finding) {
    constexpr std::int64_t slot_bytes = 40;
    const std::int64_t has = c.memory.most_committed.value_or(0);
    const auto size = c.setup.affordable(std::max(3 * has, 32 * megabyte), has);
    if (has == 0 || !size)
        return append(finding.advice, "This process has no memory to spare, so allow it more first.");
    auto& variables = finding.remedy.environment;
    // From 3.3, each size pool has a variable of its own. Most objects are in the first.
    const bool by_pool = c.setup.major_version > 3 || c.setup.minor_version >= 3;
    const std::int64_t slots = (*size / 2 / slot_bytes / 100'000 + 1) * 100'000;
    variables[by_pool ? "RUBY_GC_HEAP_0_INIT_SLOTS" : "RUBY_GC_HEAP_INIT_SLOTS"] = std::to_string(slots);
    if (*size >= 3 * has && c.setup.chooser("RUBY_GC_HEAP_FREE_SLOTS_MIN_RATIO") != Chooser::user) {
        variables["RUBY_GC_HEAP_FREE_SLOTS_MIN_RATIO"] = "0.6";
        variables["RUBY_GC_HEAP_FREE_SLOTS_GOAL_RATIO"] = "0.75";
        variables["RUBY_GC_HEAP_FREE_SLOTS_MAX_RATIO"] = "0.9";
    }
    append(finding.advice, fmt::format("These settings let it take up to about {} in place of {}.", bytes_text(*size),
                                       bytes_text(has)));
}

/// Go's goal is the live heap plus GOGC percent of it, and at least GOGC percent of 4 MB.
inline void advise_higher_gogc(const Case& c, Finding& finding) {
    const std::int64_t goal = c.evidence.goals.mean_goal();
    const std::int64_t live = std::max<std::int64_t>(c.evidence.goals.mean_live(), 1);
    const auto gogc_for = [&](std::int64_t size) {
        return 100 * std::min(fraction(size, 4 * megabyte), fraction(size - live, live));
    };
    // A higher value would be dear if the live heap grew.
    constexpr double most_gogc = 800;
    const double gogc = std::min(std::round(gogc_for(std::max(2 * goal, 32 * megabyte)) / 50) * 50, most_gogc);
    if (goal == 0 || gogc < 1.5 * gogc_for(goal)) return;
    finding.remedy.environment["GOGC"] = fixed(gogc, 0);
    const double size = std::max(static_cast<double>(live) * (1 + gogc / 100), gogc / 100 * 4 * megabyte);
    append(finding.advice, fmt::format("GOGC={} raises the goal to about {}, if GOMEMLIMIT allows that.",
                                       fixed(gogc, 0), size_text(size)));
}

inline Found find_small_heap(Case& c) {
    if (!c.setup.sizes_heap_by_live_data()) return {};
    const Entry ordinary = c.unclaimed.sum({Cause::garbage, Cause::survivors, Cause::old_generation});
    // Sweeping takes as long in a larger heap, so it is no part of the harm.
    const Cost marking = c.evidence.goals.cycles > 0 ? c.cost_of(ordinary) : c.evidence.ordinary_marking;
    if (ordinary.cycles < 10 || !c.harms({marking.count, marking.wall, marking.work}, 0.08, 2 * noticeable)) return {};
    c.claim({Cause::garbage, Cause::survivors, Cause::old_generation});
    Finding finding{.cost = marking.wall};
    finding.evidence =
        fmt::format("{} marked the live data, one every {}. Marking took {}.", counted(ordinary.cycles, "collection"),
                    time_text((c.now - c.evidence.from) / ordinary.cycles), c.took(marking.wall));
    finding.figures.add("collections", ordinary.cycles).add("marking_ms", marking.wall);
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
    if (c.setup.is(Collector::ruby)) advise_more_slots(c, finding);
    if (c.setup.is(Collector::go)) advise_higher_gogc(c, finding);
    return finding;
}

inline constexpr Rule small_heap{"small-heap",   78, PauseEnd::hook_name, nullptr, {"heap-growth", "gc-thrash"},
                                 find_small_heap};

}  // namespace diagnosis
