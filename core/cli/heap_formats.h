#pragma once

#include <span>

#include "runtimes/shared/heap_dumps.h"

namespace gctap {

/// Of every runtime. One that has no dumps has an empty entry.
std::span<const HeapDumps> heap_dumps();
std::span<const heap::DumpFormat> dump_formats();

}  // namespace gctap
