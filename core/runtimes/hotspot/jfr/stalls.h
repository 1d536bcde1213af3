// The events that show a thread held up while others ran, or memory running out.
#pragma once

#include "events/sink.h"
#include "runtimes/hotspot/jfr/names.h"
#include "runtimes/hotspot/jfr/timed_events.h"

namespace gctap::hotspot::jfr {

inline constexpr std::string_view z_stall = "jdk.ZAllocationStall";

void publish_stalls(const TimedEvents& events, Stacks& stacks, bool with_stacks, Sink& sink);
void publish_memory_failures(const TimedEvents& events, Stacks& stacks, Sink& sink);

}  // namespace gctap::hotspot::jfr
