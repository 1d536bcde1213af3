#include "runtimes/cpython/dump/dumps.h"
#include "runtimes/shared/probe_dumper.h"

namespace gctap::cpython {

std::unique_ptr<Dumper> prepare_dumper(const RunningProcess& target, const TracingGctap* tracing) {
    if (tracing == nullptr || tracing->runtime != "CPython") return nullptr;
    // These are for a heap of small objects, which is the worst kind.
    const std::uint64_t bytes = anonymous_bytes(target);
    const DumpCost cost{Ns(bytes * 8), bytes, bytes, bytes};
    return std::make_unique<ProbeDumper>(
        target, *tracing, cost, "it is idle, and neither collects nor reads the clock; try again while it has work");
}

}  // namespace gctap::cpython
