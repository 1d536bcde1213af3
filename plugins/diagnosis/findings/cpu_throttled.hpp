// The cgroup's CPU quota holds the process back.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_cpu_throttled(Case& c) {
    const Evidence& e = c.evidence;
    if (e.throttled < noticeable || ratio(e.throttled, c.elapsed) < 0.05) return {};
    // The count is the whole cgroup's, so this process must show that it was among those held back.
    const double used = e.cpu.percent(e.cpu.gc + e.cpu.mutators).value_or(0) / 100;
    const Ns not_running = e.pauses.wall - e.pauses.work;
    const Ns in_pauses = std::min(not_running, e.throttled);
    const bool stretched = in_pauses >= noticeable && ratio(in_pauses, c.elapsed) >= 0.02 && used >= 0.25;
    if (used < 0.8 && !stretched) return {};
    Finding finding{.cost = used >= 0.8 ? std::min(e.throttled, c.elapsed) : in_pauses};
    finding.evidence = fmt::format(
        "A quota of {} processors held its cgroup back for {}, summed over CPUs, in {}. It used {} of the quota "
        "itself. Of {} in GC pauses, no GC thread ran for {}.",
        fixed(e.cpu.processors.value_or(0), 2), time_text(e.throttled), time_text(e.cpu.period), percent_text(used),
        time_text(e.pauses.wall), time_text(not_running));
    finding.figures.add("throttled_ms", e.throttled)
        .add("processors", e.cpu.processors)
        .add("used_percent", 100 * used);
    finding.advice = "Raise the CPU quota, or run fewer threads at once, so that it lasts to the end of each period.";
    if (c.setup.is_hotspot() && !c.setup.is(Collector::serial))
        append(finding.advice, "Keep -XX:ParallelGCThreads and -XX:ConcGCThreads within the quota.");
    return finding;
}

inline constexpr Rule cpu_throttled{"cpu-throttled", 92, CpuSample::hook_name, nullptr, {}, find_cpu_throttled};

}  // namespace diagnosis
