#pragma once

#include "runtimes/shared/heap_dumps.h"

namespace gctap::ruby {

/// Reads what ObjectSpace.dump_all writes.
void read_dump(heap::Reading& reading, heap::Graph& graph);

}  // namespace gctap::ruby
