#include "runtimes/node/dump/dumps.h"
#include "runtimes/shared/probe_dumper.h"

namespace gctap::node {

std::unique_ptr<Dumper> prepare_dumper(const RunningProcess& target, const TracingGctap* tracing) {
    if (tracing == nullptr || tracing->runtime != "Node") return nullptr;
    // These are for a heap of small objects, which is the worst kind. V8 builds its whole graph before it writes any.
    const std::uint64_t bytes = anonymous_bytes(target);
    const DumpCost cost{Ns(bytes * 60), 2 * bytes, 5 * bytes, 2 * bytes};
    return std::make_unique<ProbeDumper>(target, *tracing, cost, "its thread may be waiting in a call that blocks");
}

}  // namespace gctap::node
