// JVMTI has no event for a stall, for a request for a stop, or for a stop that is not for GC. But at each of these, the
// thread concerned writes a line to the private log. So the probe takes the place of libjvm's import of vfprintf, and
// does its work on that thread just before the line is written. The same place lets LineRelay take the line.
#pragma once

#include "parts.h"

namespace gctap::hotspot {

/// The first call starts the watch. Call it from one thread at a time.
void follow_log_watch(Parts& parts, const Link::Use& link);

}  // namespace gctap::hotspot
