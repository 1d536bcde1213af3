// The harm is large, and fits no other pattern. This says what is known of it, and no more.
#include "analysis/naming.hpp"
#include "rules.hpp"

namespace diagnosis::costly_gc {
namespace {

/// The stops that no earlier finding accounts for.
Cost unexplained(const Case& c, const WorstStop& worst) {
    Cost rest = c.unclaimed.total().stopped;
    if (c.has_found("cpu-throttled")) rest.wall = rest.work;
    rest.longest_wall = c.claimed.contains(worst.cause) ? Ns{} : worst.detail.stopped;
    return rest;
}

/// The program is stopped for little of its time, and the harm is one stop.
Finding describe_long_stop(const Case& c, const WorstStop& worst) {
    const StopDetail& stop = worst.detail;
    const std::string what = joined(stop.kind, ": ", stop.cause);
    Finding finding{.cost = stop.stopped, .worst_at = stop.time};
    finding.evidence = fmt::format("One stop{} took {}. Most of it went in {}.", what.empty() ? "" : " (" + what + ")",
                                   time_text(stop.stopped), names_of(worst.cause).text);
    if (!worst.phase.empty())
        append(finding.evidence,
               fmt::format("Its most expensive phase was \"{}\", with {}.", worst.phase, time_text(worst.in_phase)));
    if (stop.not_running > stop.stopped / 3)
        append(finding.evidence,
               fmt::format("For {} of it, no GC thread ran.", time_text(stop.not_running.value_or(Ns{}))));
    finding.figures.add("longest_ms", stop.stopped).add("kind", what).add("phase", worst.phase);

    if (worst.phase_is_inspection) {
        finding.advice = "A setting has the runtime walk the whole heap inside the pause. Remove it.";
        c.runtime.advise_no_heap_dumps_in_pauses(finding);
    } else if (worst.cause == Cause::around || worst.cause == Cause::reaching || stop.not_running > stop.stopped / 2) {
        finding.advice =
            "The collector's work does not explain it. Look at what else the machine did at that moment: swapping, a "
            "full disk queue, or a paused virtual machine.";
    } else {
        finding.advice =
            "A pause is as long as the live data that it has to handle. Keep less alive, or use a collector that does "
            "that work beside the program.";
    }
    return finding;
}

void describe_phases(Finding& finding, const Case& c) {
    const Evidence& evidence = c.evidence;
    for (const auto& phase : evidence.phases.top(1)) {
        append(finding.evidence,
               fmt::format("The most expensive phase was \"{}\", with {}.", phase.name, time_text(Ns(phase.amount))));
        finding.figures.add("phase", phase.name).add("phase_ms", Ns(phase.amount));
    }
    const Ns in_phases(evidence.phases.total());
    const bool phases_are_known =
        evidence.with_phases > evidence.pauses.wall / 10 * 9 && !c.runtime.traits.omits_phases;
    if (!phases_are_known || in_phases >= evidence.with_phases / 2) return;
    append(finding.evidence,
           fmt::format(
               "Only {} of the pauses' {} is in phases that the collector reports; nothing says where the rest went.",
               time_text(in_phases), time_text(evidence.pauses.wall)));
    finding.advice = "Look at what else the runtime does while the program is stopped, such as clearing a huge array.";
}

void describe_idle_time(Finding& finding, const Evidence& evidence) {
    const Ns idle = evidence.pauses.wall - evidence.pauses.work;
    if (idle <= evidence.pauses.wall / 3) return;
    if (evidence.cpu_wait < idle / 2)
        return append(finding.evidence, fmt::format("For {} of the pauses, no GC thread ran.", time_text(idle)));
    append(finding.evidence, fmt::format("The pauses waited {} for a CPU.", time_text(idle)));
    finding.advice = "The machine has no CPU to spare, so move other work off it. " + finding.advice;
}

Finding describe_many_stops(const Case& c, const WorstStop& worst) {
    const Evidence& evidence = c.evidence;
    const Ns stopped = evidence.lost.total().stopped.wall;
    Finding finding{.cost = c.unclaimed.total().stopped.wall};
    finding.evidence = fmt::format("The program was stopped for {}, at worst for {} at once.", c.took(stopped),
                                   time_text(worst.detail.stopped));
    finding.figures.add("stopped_ms", stopped)
        .add("longest_ms", worst.detail.stopped)
        .add("pauses", evidence.pauses.count);
    for (const auto& kind : evidence.pause_kinds.top(1)) {
        append(finding.evidence,
               fmt::format("Of {}, the most expensive kind was \"{}\", with {}.",
                           counted(evidence.pauses.count, "pause"), kind.name, time_text(Ns(kind.amount))));
        finding.figures.add("kind", kind.name).add("kind_ms", Ns(kind.amount));
    }
    finding.advice = "Allocate less, keep less data alive, or allow a larger heap; compare runs to see which helps.";
    describe_phases(finding, c);
    describe_idle_time(finding, evidence);
    const Flow& flow = evidence.flow;
    if (flow.local_pauses >= least_young_pauses && c.unclaimed[Cause::garbage].stopped.wall >= stopped / 2)
        c.runtime.advise_fewer_young_collections(finding, c, flow.allocated / flow.local_pauses);
    const CodeShares& lines = evidence.allocators.code;
    if (const auto code = lines.top(); code && code->amount >= lines.total() / 5) {
        finding.code = code;
        append(finding.evidence, fmt::format("This line allocates most, {} of all.",
                                             percent_text(fraction(code->amount, lines.total()))));
    }
    return finding;
}

}  // namespace

Decision decide(const Case& c) {
    if (!c.evidence.longest || !c.is_large(unexplained(c, *c.evidence.longest))) return {};
    return claim({});
}

Finding describe(const Case& c) {
    const WorstStop& worst = c.evidence.longest.value();
    const bool is_one_stop =
        ratio(unexplained(c, worst).wall, c.elapsed) < large_harm.share || c.evidence.pauses.count == 1;
    return is_one_stop ? describe_long_stop(c, worst) : describe_many_stops(c, worst);
}

}  // namespace diagnosis::costly_gc
