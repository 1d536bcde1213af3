// What HotSpot's collectors do, as plain values: the log gives most of it, and the probe fills in the rest.
#pragma once

#include <array>
#include <gctap/events.hpp>
#include <vector>

namespace gctap::hotspot {

struct Occupancy {
    std::optional<std::int64_t> before;
    std::optional<std::int64_t> after;
    std::optional<std::int64_t> committed;
};

/// Its text must outlive the call that publishes it.
using Stack = std::vector<StackFrame>;

struct Cycle {
    std::int64_t id = 0;
    Scope scope = Scope::unknown;
    std::string kind;
    std::string title;
    std::string cause;
    bool concurrent = false;
    Ns start{};
    Ns end{};
    Outcome outcome = Outcome::complete;
    Occupancy heap;
    std::optional<std::int64_t> requester_tid;
    std::string requester;
    Stack requester_stack;
    std::optional<Trigger> trigger;  ///< overrides the one that follows from the cause
    std::optional<Ns> remembered_set_scan;
    std::vector<Space> spaces;  ///< after a concurrent cycle; their names are constants
};

/// How a safepoint was reached and left.
struct Stopping {
    std::optional<Ns> time_to_stop;
    std::optional<Ns> mean_time_to_stop;
    std::optional<std::int64_t> threads_total;
    std::optional<std::int64_t> threads_waited;
    std::optional<std::int64_t> last_tid;
    std::string last_thread;
    Stack last_stack;
    std::optional<Ns> mean_idle;
    std::optional<Ns> time_to_resume;
};

struct Safepoint {
    std::string operation;
    Interval span;
    Stopping stopping;
    std::optional<std::int64_t> requester_tid;
    std::string requester;
    Stack requester_stack;
    std::optional<Ns> since_last;  ///< for how long the program had run since the safepoint before
};

/// The CPU time of the whole process during a pause, and the time by the clock that the log gives beside it.
struct CpuTimes {
    std::optional<Ns> user;
    std::optional<Ns> system;
    std::optional<Ns> real;
};

/// What the collector waited for during a stop.
struct Waits {
    std::optional<Ns> cpu_wait;
    std::optional<Ns> blocked;
    std::optional<std::int64_t> major_faults;
};

struct Pause {
    Cycle cycle;                              ///< as it stood at the time
    bool is_cycle = false;                    ///< the pause is the whole cycle
    std::optional<std::int64_t> outer_cycle;  ///< the number of the young pause that this full one was logged inside
    std::string kind;
    Interval work;
    std::optional<Interval> stopped;
    std::optional<Ns> next_in_safepoint;  ///< when the next pause of the same stop began
    Stopping stopping;
    bool delayed = false;
    bool evacuation_failed = false;
    Occupancy heap;
    std::optional<std::int64_t> committed_before;
    std::vector<Space> spaces_before;  ///< their names are constants
    std::vector<Space> spaces_after;
    std::optional<Ns> gc_cpu;
    PauseStart allocation = PauseStart();  ///< holds the fields from allocated_bytes on, and nothing else
    std::vector<CardWorker> card_workers;
    std::optional<std::int64_t> dirty_cards;
    std::optional<CardRefinement> refinement;
    std::vector<PausePhase> phases;  ///< their names are constants
    CpuTimes times;
    Waits waits;
    std::optional<std::int64_t> promoted_bytes;
    std::optional<std::int64_t> tenuring_threshold;
    std::optional<std::int64_t> soft_references_cleared;
    std::optional<std::int64_t> metadata_bytes;  ///< in use in the metaspace afterwards
};

/// What ZGC logs after it has collected a generation, or a heap that has none. The figures are bytes.
struct ZTable {
    enum Column { mark_start, mark_end, relocate_start, relocate_end, columns };
    using Row = std::array<std::int64_t, columns>;

    bool of_old = false;
    Row used;
    Row allocated;                 ///< since marking started
    std::optional<Row> heap_used;  ///< of both generations, where there are two
    std::optional<std::int64_t> heap_max;
};

}  // namespace gctap::hotspot
