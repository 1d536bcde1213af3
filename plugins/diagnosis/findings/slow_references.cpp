// Finalizers or weak references take much of the pauses, or finalizers wait, or their queue backs up.
#include "rules.hpp"

namespace diagnosis::slow_references {
namespace {

/// Objects that wait for their finalizer are copied and promoted like any that stay.
constexpr Causes with_copying{Cause::references, Cause::survivors, Cause::old_generation, Cause::full_heap};

bool has_backlog(const Case& c) {
    const Gauge& queue = c.memory.finalizers;
    // A queue that is worked off between collections has had each of its objects copied all the same.
    return (queue.last >= least_backlog && queue.last >= queue.most.value_or(0) / 2) ||
           (queue.most >= least_passing_backlog && c.is_large(c.unclaimed.sum(with_copying).stopped));
}

bool slows_pauses(const Case& c) {
    const Cost& references = c.unclaimed[Cause::references].stopped;
    return ratio(references.wall, c.evidence.pauses.wall) >= least_share_of_pauses && c.harms(references, harm);
}

bool waits_in_finalizers(const Case& c) { return c.harms(c.unclaimed[Cause::finalizers].stalled, harm_of_waiting); }

Finding describe_waits(const Case& c) {
    const Cost& waits = c.unclaimed[Cause::finalizers].stalled;
    Finding finding{.cost = waits.wall};
    finding.evidence = fmt::format(
        "In {}, finalizers waited for I/O, a lock or a timer. That stalled the thread which was collecting for {}, at "
        "worst {}, while the other threads ran.",
        counted(waits.count, "collection"), c.took(waits.wall), time_text(waits.longest_wall));
    finding.figures.add("stalls", waits.count).add("stalled_ms", waits.wall).add("longest_ms", waits.longest_wall);
    finding.advice = "Close these objects yourself, or have their finalizers hand what waits to another thread.";
    return finding;
}

}  // namespace

Decision decide(const Case& c) {
    if (waits_in_finalizers(c)) return claim({Cause::finalizers});
    if (!has_backlog(c)) return slows_pauses(c) ? claim({Cause::references}) : Decision();
    const bool backlog_harms =
        c.harms(c.unclaimed.sum(with_copying).stopped, harm_of_backlog) || c.memory.finalizers.last >= harmful_backlog;
    return backlog_harms || slows_pauses(c) ? claim(with_copying) : Decision();
}

Finding describe(const Case& c) {
    if (waits_in_finalizers(c)) return describe_waits(c);
    const Cost& references = c.unclaimed[Cause::references].stopped;
    const auto waiting = c.memory.finalizers.last;
    const bool backlog = has_backlog(c);
    const Ns cost = backlog ? c.unclaimed.sum(with_copying).stopped.wall : references.wall;
    Finding finding{.cost = cost};
    if (backlog) {
        finding.thread = c.evidence.allocators.threads.to_blame();
        finding.code = c.memory.sites.growing();
        finding.evidence = fmt::format(
            "Up to {} objects waited for the finalizer thread, and each stays in the heap until that has run it. "
            "Pauses "
            "spent {} on objects that stay.",
            c.memory.finalizers.most.value_or(0), c.took(cost));
    }
    if (references.count > 0) {
        append(finding.evidence,
               fmt::format("Processing references took {}, which is {} of the pauses.", c.took(references.wall),
                           percent_text(ratio(references.wall, c.evidence.pauses.wall))));
        finding.figures.add("references_ms", references.wall);
    }
    finding.figures.add("pending_finalizers", waiting);

    finding.advice =
        backlog
            ? "Close these objects yourself and remove their finalize(), or make it quick: one thread runs them all."
            : "Make fewer objects that have finalizers, or that weak, soft or phantom references point to; caches and "
              "handles are the usual source.";
    if (slows_pauses(c)) c.runtime.advise_parallel_references(finding);
    return finding;
}

}  // namespace diagnosis::slow_references
