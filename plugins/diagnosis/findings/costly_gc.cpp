// The harm is large, and fits no other pattern. This follows it to the work that takes the time.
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

Cause leading_cause(const Case& c) {
    Cause most = Cause::garbage;
    for (std::size_t index = 0; index < cause_names.size(); ++index) {
        const auto cause = static_cast<Cause>(index);
        if (c.unclaimed[cause].stopped.wall > c.unclaimed[most].stopped.wall) most = cause;
    }
    return most;
}

void blame_allocation(Finding& finding, const Case& c) {
    const CodeShares& lines = c.evidence.allocators.code;
    const auto code = c.evidence.top_allocator();
    if (!code || fraction(code->amount, lines.total()) < least_named_share) return;
    finding.code = code;
    append(finding.evidence, allocating_line_text(*code, lines));
}

void blame_live_data(Finding& finding, const Case& c) {
    const auto& code = c.memory.sites.largest();
    const auto floors = c.memory.heap.first_and_last();
    const std::int64_t live = c.memory.heap.most_live().value_or(floors ? floors->to_bytes : 0);
    if (!code || fraction(code->amount, live) < least_named_share) return;
    finding.code = code;
    append(finding.evidence, fmt::format("This {}'s objects hold about {}.", code->noun(), bytes_text(code->amount)));
}

/// A young pause takes as long as what it copies, and they come as often as the program fills the nursery.
void explain_young_pauses(Finding& finding, const Case& c) {
    // Any collector copies far faster than this.
    constexpr double least_copied_per_s = 30 * megabyte;
    const Flow& flow = c.evidence.flow;
    const Ns mean = c.unclaimed[Cause::garbage].stopped.work / flow.local_pauses;
    append(finding.evidence,
           fmt::format("Young collections came every {} of allocation.", bytes_text(flow.mean_eden())));
    if (flow.copied) {
        append(finding.evidence, fmt::format("Each copied {}, on average.", bytes_text(flow.mean_survivors())));
        if (mean >= 10ms && static_cast<double>(flow.mean_survivors()) < least_copied_per_s * in_seconds(mean)) {
            finding.advice =
                "That is too little to take so long. So the time grows with something else: threads, old objects that "
                "point at young ones, references or interned strings. The phases of the pauses say which.";
            return;
        }
    }
    if (c.leaks() && flow.promoted >= flow.copied.value_or(0) / 3) {
        finding.advice = "What they copy is the data that grows, so this ends when that is fixed.";
        return;
    }
    blame_allocation(finding, c);
    if (flow.mean_survivors() < flow.mean_eden() / 4) {
        finding.advice = "Their number grows with what the program allocates, so allocate less.";
        return c.runtime.advise_room_for_garbage(finding, c);
    }
    finding.advice = "Their length grows with what is still in use when they come, so hold fewer objects at one time.";
    if (flow.died_old > 0 || flow.promoted < flow.allocated / 20) c.runtime.advise_larger_young(finding, c);
}

/// Only a collection of the whole heap shows whether what was promoted is still alive.
void explain_survivors(Finding& finding, const Case& c) {
    blame_live_data(finding, c);
    const Flow& flow = c.evidence.flow;
    const bool is_kept = c.memory.heap.live() && c.memory.heap.most_live() >= flow.promoted / 2;
    if (is_kept || c.leaks() || flow.local_pauses < least_young_pauses || flow.mean_eden() > c.heap_limit() / 10)
        return;
    finding.advice = fmt::format(
        "Young collections come every {} of allocation, in a heap of {}, and nothing shows that what outlives them is "
        "kept for long. If it is not, a larger young generation gives it time to die. If it is, keep less.",
        bytes_text(flow.mean_eden()), bytes_text(c.heap_limit()));
}

/// A collection of the whole heap takes as long as its live data, and they come as often as the room above that fills.
void explain_full_pauses(Finding& finding, const Case& c, bool are_many) {
    const auto live = c.memory.heap.most_live();
    if (live)
        append(finding.evidence, fmt::format("That grows with the live data, which was up to {}.", bytes_text(*live)));
    blame_live_data(finding, c);
    finding.advice =
        are_many ? "Keep less alive." : "Keep less alive. A larger heap would make such a pause rarer, and no shorter.";
    c.runtime.advise_concurrent_collector(finding);
    const std::int64_t room = c.runtime.room_for_old(c.memory.most_committed.value_or(c.heap_limit()));
    if (are_many && live > room / 4) c.runtime.advise_larger_heap(finding, c);
}

const char* advice_for(Cause cause) {
    switch (cause) {
        case Cause::reaching:
        case Cause::around:
        case Cause::blocked:
            return "The collector's work does not explain it. Look at what else the machine did then: swapping, a full "
                   "disk queue, or a paused virtual machine.";
        case Cause::heap_dumps: return "A setting has the runtime walk the whole heap inside the pause. Remove it.";
        case Cause::roots:
            return "That grows with the number of threads, the depth of their stacks and the classes loaded, and not "
                   "with "
                   "the garbage. Run fewer threads, or keep their stacks shallower.";
        case Cause::cards:
            return "That grows with the old objects that point at young ones. Store fewer such references.";
        case Cause::references:
            return "That grows with the objects that have finalizers, or that weak references point to. Make fewer.";
        case Cause::survivors:
            return "That grows with the data that the program builds up to keep, so keep less, or keep it in fewer "
                   "objects. "
                   "A larger young generation would only make these pauses fewer and longer.";
        case Cause::direct_memory: return "That grows with the buffers that are made outside the heap. Reuse them.";
        case Cause::large_objects: return "That grows with the large objects that are made. Reuse them, or split them.";
        case Cause::evacuation_failure:
        case Cause::full_heap:
        case Cause::no_memory:
            return "The heap had too little free room for the collector to work in. Keep less alive.";
        default:
            return "Keep less alive, or allocate less: a pause takes as long as the live data that it handles, and "
                   "comes as often as the program fills the rest.";
    }
}

void explain(Finding& finding, const Case& c, Cause cause, bool are_many) {
    finding.figures.add("cause", names_of(cause).key);
    finding.advice = advice_for(cause);
    const bool knows_young = c.evidence.flow.local_pauses >= least_young_pauses;
    const Ns sweeping(c.evidence.phases.amount_of(std::string(name_of(PhaseRole::sweeping))));
    if (are_many && sweeping > c.evidence.pauses.wall / 2 && cause == Cause::garbage) {
        finding.advice = "Sweeping takes as long as there is garbage, whatever the heap's size. So allocate less.";
        return blame_allocation(finding, c);
    }
    if (cause == Cause::garbage && are_many && knows_young) return explain_young_pauses(finding, c);
    const bool has_no_young = c.evidence.flow.local_pauses == 0 && c.memory.heap.live();
    if (cause == Cause::old_generation || (cause == Cause::garbage && has_no_young))
        return explain_full_pauses(finding, c, are_many);
    if (cause == Cause::survivors) explain_survivors(finding, c);
    if (cause == Cause::roots) c.runtime.advise_fewer_roots(finding);
    if (cause == Cause::heap_dumps) c.runtime.advise_no_heap_dumps_in_pauses(finding);
}

/// The program is stopped for little of its time, and the harm is one stop.
Finding describe_long_stop(const Case& c, const WorstStop& worst) {
    const StopDetail& stop = worst.detail;
    const std::string what = joined(stop.kind, ": ", stop.cause);
    Finding finding{.cost = stop.stopped, .worst_at = stop.time};
    finding.evidence = fmt::format("One stop{} took {}. Most of it went in {}.", what.empty() ? "" : " (" + what + ")",
                                   time_text(stop.stopped), names_of(worst.cause).text);
    finding.figures.add("longest_ms", stop.stopped).add("kind", what);
    if (ratio(worst.in_phase, stop.stopped) >= least_named_share) {
        append(finding.evidence,
               fmt::format("Its most expensive phase was \"{}\", with {}.", worst.phase, time_text(worst.in_phase)));
        finding.figures.add("phase", worst.phase);
    }
    if (stop.not_running > stop.stopped / 3) {
        append(finding.evidence,
               fmt::format("For {} of it, {}.", time_text(stop.not_running.value_or(Ns{})),
                           stop.waited_for_cpu ? "the collector waited for a CPU" : "no GC thread ran"));
    }
    const bool was_idle = stop.not_running > stop.stopped / 2 && stop.work < large_stop;
    explain(finding, c, worst.phase_is_inspection ? Cause::heap_dumps : was_idle ? Cause::blocked : worst.cause, false);
    return finding;
}

/// Returns whether the phases account for the time, as far as can be told.
bool describe_phases(Finding& finding, const Case& c) {
    const Evidence& evidence = c.evidence;
    for (const auto& phase : evidence.phases.top(1)) {
        if (ratio(Ns(phase.amount), evidence.pauses.wall) < least_named_share) continue;
        append(finding.evidence,
               fmt::format("The most expensive phase was \"{}\", with {}.", phase.name, time_text(Ns(phase.amount))));
        finding.figures.add("phase", phase.name).add("phase_ms", Ns(phase.amount));
    }
    const Ns in_phases(evidence.phases.total());
    const bool phases_are_known =
        evidence.with_phases > evidence.pauses.wall / 10 * 9 && !c.runtime.traits.omits_phases;
    if (!phases_are_known || in_phases >= evidence.with_phases / 2) return true;
    append(finding.evidence,
           fmt::format(
               "Only {} of the pauses' {} is in phases that the collector reports; nothing says where the rest went.",
               time_text(in_phases), time_text(evidence.pauses.wall)));
    finding.advice = "Look at what else the runtime does while the program is stopped, such as clearing a huge array.";
    return false;
}

Finding describe_many_stops(const Case& c, const WorstStop& worst) {
    const Evidence& evidence = c.evidence;
    const Ns stopped = evidence.lost.total().stopped.wall;
    const Ns idle = evidence.pauses.wall - evidence.pauses.work;
    Finding finding{.cost = c.unclaimed.total().stopped.wall};
    finding.evidence = fmt::format("The program was stopped for {}, at worst for {} at once.", c.took(stopped),
                                   time_text(worst.detail.stopped));
    finding.figures.add("stopped_ms", stopped)
        .add("longest_ms", worst.detail.stopped)
        .add("pauses", evidence.pauses.count);
    if (c.only_waited_for_cpu()) {
        append(finding.evidence, fmt::format("The collector worked for only {} of that, and waited {} for a CPU.",
                                             time_text(evidence.pauses.work), time_text(idle)));
        finding.figures.add("cause", "cpu-wait");
        finding.advice =
            "The machine has no CPU to spare, so move other work off it, or give the process CPUs of its own.";
        return finding;
    }
    const Cause cause = leading_cause(c);
    for (const auto& kind : evidence.pause_kinds.top(1)) {
        append(finding.evidence,
               fmt::format("Of {}, the most expensive kind was \"{}\", with {}.",
                           counted(evidence.pauses.count, "pause"), kind.name, time_text(Ns(kind.amount))));
        finding.figures.add("kind", kind.name).add("kind_ms", Ns(kind.amount));
    }
    if (describe_phases(finding, c)) {
        append(finding.evidence,
               fmt::format("{} went in {}.", time_text(c.unclaimed[cause].stopped.wall), names_of(cause).text));
        explain(finding, c, cause, true);
    }
    if (idle > evidence.pauses.wall / 3) {
        append(finding.evidence, evidence.cpu_wait >= idle / 2
                                     ? fmt::format("The pauses also waited {} for a CPU.", time_text(idle))
                                     : fmt::format("For {} of the pauses, no GC thread ran.", time_text(idle)));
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
