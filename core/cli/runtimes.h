#pragma once

#include <span>

#include "runtimes/shared/runtime.h"

namespace gctap {

/// Every runtime, without its `logs` and its `dumps`, which formats.h and heap_formats.h give.
std::span<const Runtime> runtimes();

/// Null if no runtime has this name.
const Runtime* runtime_named(std::string_view name);
/// Null if no runtime of this name has an adapter.
Adapter::Make adapter_named(std::string_view name);

/// What can be attached, to follow "a" or "no": "JVM or .NET program". `article` goes before each but the first.
std::string attachable_kinds(std::string_view article = "");

}  // namespace gctap
