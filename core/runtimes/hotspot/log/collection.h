// What HotSpot's collectors do, as plain values: the log gives most of it, and the probe fills in the rest.
#pragma once

#include <gctap/events.hpp>
#include <vector>

namespace gctap::hotspot {

struct Occupancy {
    std::optional<std::int64_t> before;
    std::optional<std::int64_t> after;
    std::optional<std::int64_t> committed;
};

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
    std::optional<Ns> remembered_set_scan;
};

/// How a safepoint was reached.
struct Stopping {
    std::optional<Ns> time_to_stop;
    std::optional<Ns> mean_time_to_stop;
    std::optional<std::int64_t> threads_total;
    std::optional<std::int64_t> threads_waited;
    std::optional<std::int64_t> last_tid;
    std::string last_thread;
};

struct Safepoint {
    std::string operation;
    Interval span;
    Stopping stopping;
    std::optional<std::int64_t> requester_tid;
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
};

}  // namespace gctap::hotspot
