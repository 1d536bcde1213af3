// gctap knows the collector's threads by the names that the kernel has for them. Only the latest updates of JDK 8 set
// those, so on earlier ones the probe gives the threads the same names.
#pragma once

#include "jvm.h"

namespace gctap::hotspot {

/// For JDK 8, which starts all of these threads before the program. Returns whether they have names now.
bool name_gc_threads(const Jvm& jvm);

}  // namespace gctap::hotspot
