#include "runtimes/node/dump/dumps.h"
#include "runtimes/shared/probe_dumper.h"

namespace gctap::node {

std::unique_ptr<Dumper> prepare_dumper(const RunningProcess& target, const TracingGctap* tracing) {
    if (tracing == nullptr || tracing->runtime != "Node") return nullptr;
    std::uint64_t bytes = anonymous_bytes(target);
    // The heap cannot have grown much without a collection, and the rest may be Buffers, which cost a snapshot nothing.
    constexpr std::uint64_t nursery_bytes = 32 << 20;
    if (const std::int64_t committed = tracing->heap_bytes.value_or(0); committed > 0) {
        bytes = std::min(bytes, committed + committed / 4 + nursery_bytes);
    }
    // These are for a heap of small objects, which is the worst kind. V8 builds its whole graph before it writes any.
    const DumpCost cost{Ns(bytes * 80), 2 * bytes, 8 * bytes, 2 * bytes};
    return std::make_unique<ProbeDumper>(target, *tracing, cost, "its thread may be waiting in a call that blocks");
}

}  // namespace gctap::node
