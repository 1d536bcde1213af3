#pragma once

#include "samplers/memory_layout.h"

namespace gctap::dotnet {

/// Finds the heap and the compiled code among a process's areas.
void describe_areas(MemoryLayout& layout, std::span<const Area> areas);

}  // namespace gctap::dotnet
