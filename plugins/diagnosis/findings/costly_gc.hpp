// The harm is large, and fits no other pattern. This says what is known of it, and no more.
#pragma once

#include "../rule.hpp"
#include "premature_promotion.hpp"

namespace diagnosis {

/// The program is stopped for little of its time, and the harm is one stop.
inline Finding describe_long_stop(const WorstStop& worst) {
    const StopDetail& stop = worst.detail;
    const std::string what = joined(stop.kind, ": ", stop.cause);
    Finding finding{.cost = stop.stopped, .worst_at = stop.time};
    finding.evidence = fmt::format("One stop{} took {}. Most of it went in {}.", what.empty() ? "" : " (" + what + ")",
                                   time_text(stop.stopped), names_of(worst.cause).text);
    if (!worst.phase.empty())
        append(finding.evidence,
               fmt::format("Its dearest phase was \"{}\", with {}.", worst.phase, time_text(worst.in_phase)));
    if (stop.not_running > stop.stopped / 3)
        append(finding.evidence,
               fmt::format("For {} of it, no GC thread ran.", time_text(stop.not_running.value_or(Ns{}))));
    finding.figures.add("longest_ms", stop.stopped).add("kind", what).add("phase", worst.phase);
    finding.advice =
        "A pause is as long as the live data that it has to handle. Keep less alive, or use a collector that does that "
        "work beside the program.";
    if (worst.phase == "Heap Dump" || worst.phase == "Class Histogram") {
        finding.advice =
            "A flag such as -XX:+HeapDumpBeforeFullGC or -XX:+PrintClassHistogramBeforeFullGC has the JVM walk the "
            "whole heap inside the pause. Remove it.";
    } else if (worst.cause == Cause::around || worst.cause == Cause::reaching || stop.not_running > stop.stopped / 2) {
        finding.advice =
            "The collector's work does not explain it. Look at what else the machine did at that moment: swapping, a "
            "full disk queue, or a paused virtual machine.";
    }
    return finding;
}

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
    if (ratio(c.found.empty() ? all.wall : rest.wall, c.elapsed) < large_share || e.pauses.count == 1)
        return describe_long_stop(*e.longest);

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
    // Where young collections are dear because their objects have not died yet, they move them to generation 1.
    if (c.setup.is(Collector::dotnet) && e.flow.local_pauses >= 5 &&
        c.unclaimed[Cause::garbage].stopped.wall >= all.wall / 2)
        advise_larger_generation_0(c, finding, e.flow.allocated / e.flow.local_pauses);
    if (const auto code = e.allocators.code.top(); code && code->amount >= e.allocators.code.total() / 5) {
        finding.code = code;
        append(finding.evidence, fmt::format("This line allocates most, {} of all.",
                                             percent_text(fraction(code->amount, e.allocators.code.total()))));
    }
    return finding;
}

inline constexpr Rule costly_gc{"costly-gc", 99, PauseEnd::hook_name, nullptr, {}, find_costly_gc};

}  // namespace diagnosis
