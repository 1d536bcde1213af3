// JDK 8 has no log that the probe could open, and its JVMTI reports neither stops nor all pauses: it leaves out G1's
// cleanup and the collections of a heap dump, and reports a young and a full collection in one stop as one. So the
// probe wraps two of libjvm's imports, which the VM thread calls at just those moments:
//
// - mprotect, on the page that compiled code polls, when a stop begins and when it ends.
// - vsnprintf, as the JVM notes each operation, and the heap around each collection, for its crash reports.
#pragma once

#include <cstdarg>

#include "parts.h"

namespace gctap::hotspot {

/// Call it for each connection. Returns why the stops of this JVM cannot be watched, or null.
const char* open_stop_watch(Parts& parts);

/// Nothing is sent before the first of these, or after the second.
void follow_stop_watch(const Link::Use& link);
void leave_stop_watch();

/// One of the JVM's notes. It may use the arguments up.
void on_note_of_jdk_8(std::string_view format, va_list arguments);

/// JVMTI's two events.
void on_jvmti_pause_start();
void on_jvmti_pause_finish();

}  // namespace gctap::hotspot
