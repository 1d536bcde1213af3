// The lines with which a JVM describes itself before its first collection.
#pragma once

#include "replay/playback.h"
#include "runtimes/hotspot/collector.h"

namespace gctap::hotspot {

/// Whether this is the line, such as "Using G1", with which every JVM names its collector.
bool announces_collector(std::string_view message);
/// The same, with nothing after the collector's name.
bool is_announcement(std::string_view message);

/// Whether a JVM writes this line only as it starts, and among its very first.
bool begins_log(std::string_view message);

/// The collector that an announcement names.
Collector announced_collector(std::string_view message);

/// Adds what the line says of the JVM's version, its machine and its settings.
void describe_jvm(std::string_view message, Collector collector, LogPlayback::Description& process);

}  // namespace gctap::hotspot
