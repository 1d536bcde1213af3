// The JVM follows up to 256 sampled objects for as long as they live, and writes them whenever a recording is dumped.
#pragma once

#include <functional>

#include "events/sink.h"
#include "runtimes/hotspot/jfr/names.h"
#include "runtimes/hotspot/jfr/timed_events.h"

namespace gctap::hotspot::jfr {

inline constexpr std::string_view old_object_sample = "jdk.OldObjectSample";

/// Publishes the chunk's samples as survivors and, if they have paths to their roots, as holders. `used_after_last`
/// says what the last collection before a time left in the heap. Returns whether there were any to publish.
bool publish_old_objects(const TimedEvents& events, Stacks& stacks,
                         const std::function<std::optional<std::int64_t>(Ns)>& used_after_last, Sink& sink);

}  // namespace gctap::hotspot::jfr
