// Much of the heap lies on NUMA nodes where the program's threads may not run.
#include "rules.hpp"

namespace diagnosis::numa_remote {

Decision decide(const Case& c) {
    const auto [local, foreign] = c.memory.placement;
    const CpuUse& cpu = c.evidence.cpu;
    const bool idle =
        cpu.period > 0s && cpu.gc + cpu.mutators < std::max(least_use.total, scaled(c.elapsed, least_use.share));
    if (foreign < least_regions || foreign < least_foreign_of(local + foreign) || idle) return {};
    return claim({});
}

Finding describe(const Case& c) {
    const auto [local, foreign] = c.memory.placement;
    Finding finding;
    finding.evidence = fmt::format(
        "{} of {} regions lie on NUMA nodes where no mutator may run, so each cache miss on them crosses to another "
        "node.",
        foreign, local + foreign);
    finding.figures.add("foreign_regions", foreign).add("local_regions", local);

    finding.advice =
        "Bind memory and threads to the same nodes (numactl --cpunodebind=N --membind=N, or cpuset.cpus and "
        "cpuset.mems).";
    c.runtime.advise_heap_on_several_nodes(finding);
    return finding;
}

}  // namespace diagnosis::numa_remote
