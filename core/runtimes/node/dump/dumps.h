#pragma once

#include "runtimes/shared/heap_dumps.h"

namespace gctap::node {

/// Reads V8's .heapsnapshot, as Node and Chrome write it.
void read_snapshot(heap::Reading& reading, heap::Graph& graph);

std::unique_ptr<Dumper> prepare_dumper(const RunningProcess& target, const TracingGctap* tracing);

}  // namespace gctap::node
