#pragma once

#include "own_stack.h"

namespace gctap::jvmti {

/// Reports each call of System.gc() with its stack, and its return. `in_libjava` is any address in that library.
/// Returns whether it can.
bool watch_gc_calls(Link& link, const OwnStack& stack, const void* in_libjava);

}  // namespace gctap::jvmti
