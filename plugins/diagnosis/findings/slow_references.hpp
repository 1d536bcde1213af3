// Finalizers or weak references take much of the pauses, or the queue of finalizers backs up.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_slow_references(Case& c) {
    const Cost references = c.unclaimed[Cause::references].stopped;
    const Gauge& queue = c.memory.finalizers;
    constexpr std::int64_t long_queue = 20'000;
    const bool backlog = queue.last >= long_queue && queue.last >= queue.most.value_or(0) / 2;
    const bool dear = ratio(references.wall, c.evidence.pauses.wall) >= 0.2 && c.harms(references, 0.02);
    // Objects that wait for their finalizer are copied and promoted like any that stay.
    const Cost with_copying =
        c.unclaimed.sum({Cause::references, Cause::survivors, Cause::old_generation, Cause::full_heap}).stopped;
    if (!dear && !(backlog && (c.harms(with_copying, 0.01) || queue.last >= 10 * long_queue))) return {};
    c.claim({Cause::references});
    if (backlog) c.claim({Cause::survivors, Cause::old_generation, Cause::full_heap});
    Finding finding{.cost = (backlog ? with_copying : references).wall};
    if (backlog) {
        finding.thread = c.evidence.allocators.threads.to_blame();
        finding.code = c.memory.sites.growing();
        finding.evidence = fmt::format(
            "{} objects wait for the finalizer thread, and stay in the heap until it has run them. Pauses spent {} on "
            "objects that stay.",
            *queue.last, c.took(with_copying.wall));
    }
    if (references.count > 0) {
        append(finding.evidence,
               fmt::format("Processing references took {}, which is {} of the pauses.", c.took(references.wall),
                           percent_text(ratio(references.wall, c.evidence.pauses.wall))));
        finding.figures.add("references_ms", references.wall);
    }
    finding.figures.add("pending_finalizers", queue.last);
    finding.advice =
        backlog
            ? "Close these objects yourself and remove their finalize(), or make it quick: one thread runs them all."
            : "Make fewer objects that have finalizers, or that weak, soft or phantom references point to; caches and "
              "handles are the usual source.";
    if (dear && c.setup.is_jdk_before(11) && !c.setup.is(Collector::serial) &&
        c.setup.number("ParallelRefProcEnabled") != 1) {
        append(finding.advice, "On this JDK one thread processes them all, unless -XX:+ParallelRefProcEnabled is set.");
    }
    return finding;
}

inline constexpr Rule slow_references{"slow-references", 45, PauseEnd::hook_name, nullptr, {}, find_slow_references};

}  // namespace diagnosis
