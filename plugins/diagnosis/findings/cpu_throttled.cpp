// The cgroup's CPU quota holds the process back.
#include "rules.hpp"

namespace diagnosis::cpu_throttled {
namespace {

double used_share(const CpuUse& cpu) { return cpu.percent(cpu.gc + cpu.mutators).value_or(0) / 100; }

Ns throttled_in_pauses(const Evidence& evidence) {
    return std::min(evidence.pauses.wall - evidence.pauses.work, evidence.throttled);
}

}  // namespace

Decision decide(const Case& c) {
    if (!c.reaches(c.evidence.throttled, harm)) return {};
    // The count is the whole cgroup's, so this process must show that it was among those held back.
    const double used = used_share(c.evidence.cpu);
    if (used < uses_most && !(used >= uses_some && c.reaches(throttled_in_pauses(c.evidence), harm_in_pauses)))
        return {};
    return claim({});
}

Finding describe(const Case& c) {
    const Evidence& evidence = c.evidence;
    const double used = used_share(evidence.cpu);
    Finding finding{.cost =
                        used >= uses_most ? std::min(evidence.throttled, c.elapsed) : throttled_in_pauses(evidence)};
    finding.evidence = fmt::format(
        "A quota of {} processors held its cgroup back for {}, summed over CPUs, in {}. It used {} of the quota "
        "itself. Of {} in GC pauses, no GC thread ran for {}.",
        fixed(evidence.cpu.processors.value_or(0), 2), time_text(evidence.throttled), time_text(evidence.cpu.period),
        percent_text(used), time_text(evidence.pauses.wall), time_text(evidence.pauses.wall - evidence.pauses.work));
    finding.figures.add("throttled_ms", evidence.throttled)
        .add("processors", evidence.cpu.processors)
        .add("used_percent", 100 * used);

    // Then the quota is only where the collector's own work shows.
    finding.is_secondary = evidence.cpu.gc > evidence.cpu.mutators / 2;

    finding.advice = "Raise the CPU quota, or run fewer threads at once, so that it lasts to the end of each period.";
    c.runtime.advise_gc_threads_within_quota(finding);
    return finding;
}

}  // namespace diagnosis::cpu_throttled
