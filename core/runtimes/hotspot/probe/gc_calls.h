// Tells the adapter who calls System.gc(). Registering another native method for it would make the JVM print a warning,
// so this wraps libjava's import of JVM_GC.
#pragma once

#include "parts.h"

namespace gctap::hotspot {

/// Returns whether the calls can be seen.
bool watch_gc_calls(Parts& parts);

}  // namespace gctap::hotspot
