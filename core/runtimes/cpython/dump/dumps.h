#pragma once

#include "runtimes/shared/heap_dumps.h"

namespace gctap::cpython {

/// Reads what the probe writes, which dump_records.h describes.
void read_dump(heap::Reading& reading, heap::Graph& graph);

std::unique_ptr<Dumper> prepare_dumper(const RunningProcess& target, const TracingGctap* tracing);

}  // namespace gctap::cpython
