// What a log of JDK 8 or earlier says, once its lines have been taken apart.
#pragma once

#include "runtimes/hotspot/collector.h"
#include "runtimes/hotspot/log/collection.h"
#include "runtimes/hotspot/reader/decorators.h"

namespace gctap::hotspot::legacy {

/// "2022-08-01T17:16:33.170+0000: 0.169: #0: ". Each of its three parts has a flag of its own.
struct Stamp {
    Decorators time;
    std::optional<std::int64_t> cycle;
    bool glued = false;  ///< other text runs into its uptime, whose first digits may therefore not be its own
};

/// One outermost "[GC ...]" or "[Full GC ...]", and the details that follow it.
struct PauseRecord {
    /// Without details or causes, CMS's initial mark and its remark look the same: both are a `cms_mark`.
    enum class Type { young, mixed, full, initial_mark, remark, cms_mark, cleanup };
    enum class Metadata { unknown, permanent_generation, metaspace };

    Stamp stamp;  ///< of its start
    Type type = Type::young;
    std::string cause;
    Ns duration{};
    bool starts_marking = false;  ///< G1's "(initial-mark)"
    bool has_details = false;
    bool evacuation_failed = false;

    /// CMS and Serial can each run with either young collector, so the young one only suggests the whole.
    Collector collector = Collector::unknown;
    Collector suggested_collector = Collector::unknown;

    Occupancy heap;
    Occupancy young;
    Occupancy old;
    Occupancy eden;
    Occupancy survivors;
    Metadata metadata = Metadata::unknown;
    std::optional<std::int64_t> metadata_bytes;

    std::optional<std::int64_t> tenuring_threshold;
    CpuTimes times;
    std::vector<PausePhase> phases;
    std::optional<Ns> card_scan;  ///< the sum of G1's workers
};

}  // namespace gctap::hotspot::legacy
