// The lines with which -Xloggc begins a file, from JDK 7u40 or so on.
#pragma once

#include <string>
#include <vector>

#include "replay/playback.h"
#include "runtimes/hotspot/collector.h"

namespace gctap::hotspot::legacy {

/// The "1.8.0_342-b07" of "OpenJDK 64-Bit Server VM (25.342-b07) for linux-amd64 JRE (1.8.0_342-b07), built on ...".
/// Empty for any other line.
std::string_view version_in(std::string_view line);

/// The machine's memory, from "Memory: 4k page, physical 2097152k(2094644k free)".
std::optional<std::int64_t> memory_in(std::string_view line);

/// What the line "CommandLine flags: -XX:..." says of the collector.
struct Flags {
    explicit Flags(std::string_view line);

    std::optional<std::int64_t> number(std::string_view name) const;

    Collector collector = Collector::unknown;
    bool logs_stops = false;
    std::vector<LogPlayback::Setting> settings;
};

}  // namespace gctap::hotspot::legacy
