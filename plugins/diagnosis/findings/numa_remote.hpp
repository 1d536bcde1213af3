// Much of the heap lies on NUMA nodes where the program's threads may not run.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_numa_remote(Case& c) {
    const auto [local, foreign] = c.memory.placement;
    const CpuUse& cpu = c.evidence.cpu;
    const bool idle = cpu.period > 0s && cpu.gc + cpu.mutators < std::max(2 * noticeable, c.elapsed / 20);
    if (foreign < 4 || foreign < (local + foreign) / 3 || idle) return {};
    Finding finding;
    finding.evidence = fmt::format(
        "{} of {} regions lie on NUMA nodes where no mutator may run, so each cache miss on them crosses to another "
        "node.",
        foreign, local + foreign);
    finding.figures.add("foreign_regions", foreign).add("local_regions", local);
    finding.advice =
        "Bind memory and threads to the same nodes (numactl --cpunodebind=N --membind=N, or cpuset.cpus and "
        "cpuset.mems).";
    if (c.setup.is({Collector::g1, Collector::parallel, Collector::zgc}))
        append(finding.advice, "If the heap needs several nodes, let threads run on them all and add -XX:+UseNUMA.");
    return finding;
}

inline constexpr Rule numa_remote{"numa-remote", 94, AllocContexts::hook_name, nullptr, {}, find_numa_remote};

}  // namespace diagnosis
