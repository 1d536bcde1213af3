// JVMTI has no event for a stall, for a request for a stop, or for a stop that is not for GC, and from JDK 21 the probe
// may have no JVMTI at all. But at each of these moments, and around each pause, the thread concerned writes a line to
// the private log. So the probe does its work on that thread, just before it passes the line on.
#pragma once

#include "parts.h"

namespace gctap::hotspot {

/// Call it from one thread at a time, and before the log is opened. Only the lines of a `prompt` log are acted on.
void follow_log_watch(Parts& parts, const Link::Use& link, bool prompt);

/// The private log's reader.
void on_log_lines(std::string_view lines);

}  // namespace gctap::hotspot
