// The harm is large, and fits no other pattern. This says what is known of it, and no more.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_costly_gc(Case& c) {
    const Evidence& e = c.evidence;
    if (!e.longest) return {};
    Cost rest = c.unclaimed.total().stopped;
    if (c.earlier("cpu-throttled")) rest.wall = rest.work;
    const StopDetail& longest = e.longest->detail;
    const bool explained = std::count(c.claimed.begin(), c.claimed.end(), e.longest->cause) > 0;
    rest.longest_wall = explained ? Ns{} : longest.stopped;
    Cost all = e.lost.total().stopped;
    all.longest_wall = longest.stopped;
    if (!c.is_large(rest) && !(c.found.empty() && c.is_large(all))) return {};

    Finding finding{.cost = c.unclaimed.total().stopped.wall};
    finding.evidence = fmt::format("The program was stopped for {}, at worst for {} at once.", c.took(all.wall),
                                   time_text(longest.stopped));
    finding.figures.add("stopped_ms", all.wall).add("longest_ms", longest.stopped).add("pauses", e.pauses.count);
    for (const auto& kind : e.pause_kinds.top(1)) {
        append(finding.evidence, fmt::format("Of {}, the dearest kind was \"{}\", with {}.",
                                             counted(e.pauses.count, "pause"), kind.name, time_text(Ns(kind.amount))));
        finding.figures.add("kind", kind.name).add("kind_ms", Ns(kind.amount));
    }
    const Ns in_phases(e.phases.total());
    for (const auto& phase : e.phases.top(1)) {
        append(finding.evidence,
               fmt::format("The dearest phase was \"{}\", with {}.", phase.name, time_text(Ns(phase.amount))));
        finding.figures.add("phase", phase.name).add("phase_ms", Ns(phase.amount));
    }
    finding.advice = "Allocate less, keep less data alive, or allow a larger heap; compare runs to see which helps.";
    // Old logs of HotSpot have only some of the phases, such as those of references.
    if (e.with_phases > e.pauses.wall / 10 * 9 && in_phases < e.with_phases / 2 && !c.setup.is_jdk_before(9)) {
        append(
            finding.evidence,
            fmt::format(
                "Only {} of the pauses' {} is in phases that the collector reports; nothing says where the rest went.",
                time_text(in_phases), time_text(e.pauses.wall)));
        finding.advice =
            "Look at what else the runtime does while the program is stopped, such as clearing a huge array.";
    }
    if (const Ns idle = e.pauses.wall - e.pauses.work; idle > e.pauses.wall / 3) {
        const bool for_cpu = e.cpu_wait >= idle / 2;
        append(finding.evidence, fmt::format(fmt::runtime(for_cpu ? "The pauses waited {} for a CPU."
                                                                  : "For {} of the pauses, no GC thread ran."),
                                             time_text(idle)));
        if (for_cpu) finding.advice = "The machine has no CPU to spare, so move other work off it. " + finding.advice;
    }
    if (const auto code = e.allocators.code.top(); code && code->amount >= e.allocators.code.total() / 5) {
        finding.code = code;
        append(finding.evidence, fmt::format("This line allocates most, {} of all.",
                                             percent_text(fraction(code->amount, e.allocators.code.total()))));
    }
    return finding;
}

inline constexpr Rule costly_gc{"costly-gc", 99, PauseEnd::hook_name, nullptr, {}, find_costly_gc};

}  // namespace diagnosis
