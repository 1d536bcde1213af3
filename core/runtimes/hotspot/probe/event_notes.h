// HotSpot keeps notes of recent events for its crash reports, and formats each with vsnprintf, on the thread concerned
// and at that moment. By wrapping libjvm's import of that function, the probe learns of threads that come and go, of
// errors that the JVM throws, and of JDK 8's operations, with no agent's event and no line in any log.
#pragma once

#include "parts.h"

namespace gctap::hotspot {

/// Returns why the notes cannot be seen, or "".
const char* watch_event_notes(Parts& parts);

}  // namespace gctap::hotspot
