#pragma once

#include "runtimes/shared/heap_dumps.h"

namespace gctap::hotspot {

void read_hprof(heap::Reading& reading, heap::Graph& graph);

/// Takes the dump by attaching, so the JVM need not be traced.
std::unique_ptr<Dumper> prepare_dumper(const RunningProcess& target, const TracingGctap* tracing);

}  // namespace gctap::hotspot
