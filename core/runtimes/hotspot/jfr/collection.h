// One collection, gathered from the dozens of events that have its number.
#pragma once

#include "runtimes/hotspot/collector.h"
#include "runtimes/hotspot/jfr/phases.h"

namespace gctap::hotspot::jfr {

struct HeapState {
    std::optional<std::int64_t> used;
    std::optional<std::int64_t> committed;
    std::vector<Space> spaces;  ///< their names are constants
};

struct RecordedPause {
    std::string name;
    Interval work;
};

struct Collection {
    std::int64_t id = 0;
    Interval span;  ///< until it has ended, as far as it is known
    bool has_ended = false;
    std::string name;  ///< of the collector, such as "G1New"
    std::string cause;
    HeapState before;
    HeapState after;
    std::vector<RecordedPause> pauses;
    std::vector<std::pair<Ns, CpuTimes>> cpu_times;
    RecordedPhases phases;
    bool is_mixed = false;
    bool evacuation_failed = false;
    bool was_overtaken = false;  ///< a full collection began while it ran
    std::optional<std::int64_t> tenuring_threshold;
    std::optional<std::int64_t> survivor_bytes;  ///< of all ages

    /// What the names of its pauses and concurrent phases have shown.
    struct Signs {
        void read(std::string_view phase);

        bool young = false;
        bool old = false;
        bool major = false;
        bool marked = false;
        bool evacuated = false;
    } signs;

    /// Whether it stops the program from its start to its end.
    bool is_one_pause() const;
    bool is_full() const;
    /// Its scope, kind, title, cause, outcome and heap, as the reader of logs gives them.
    Cycle as_cycle(Collector collector) const;
};

/// The kind of a pause within a concurrent cycle: "Pause Init Mark (unload classes)" is "init mark".
std::string kind_of_pause(std::string_view name);

}  // namespace gctap::hotspot::jfr
