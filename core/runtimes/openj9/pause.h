// What a log says of one pause, in either dialect.
#pragma once

#include "runtimes/openj9/stanzas.h"

namespace gctap::openj9 {

using Count = std::optional<std::int64_t>;

/// The heap at one moment.
struct Heap {
    struct Area {
        std::string name;
        SpaceRole role;
        Count used;
        Count total;
    };

    std::vector<Area> areas;
    Count used;
    Count total;

    /// It points into `areas`.
    std::vector<Space> spaces() const;
};

struct Phase {
    std::string name;
    PhaseRole role;
    Ns duration;
};

struct Pause {
    std::optional<Ns> duration;
    std::string type;  ///< of its last collection, in the log's words
    std::string kind;  ///< only the verbose plugin gives it, and `cycle`
    Count cycle;
    std::string cause;
    Trigger trigger = Trigger::unknown;
    bool concurrent = false;
    bool delayed = false;
    bool evacuation_failed = false;
    bool duration_includes_stopping = false;

    std::optional<Ns> time_to_stop;
    std::optional<Ns> mean_idle;
    Count threads_waited;
    Count last_tid;
    std::string last_thread;

    std::optional<Heap> before;
    Heap after;
    Count remembered_set;
    Count allocated_bytes;
    Count buffer_count;
    Count buffer_bytes;
    Count buffer_requested_bytes;
    Count outside_count;
    Count outside_bytes;

    Count cards;
    std::optional<Ns> cards_time;
    Count concurrent_cards;

    std::vector<Phase> phases;
    std::size_t phases_before = 0;  ///< how many of them are those of earlier collections in this pause
    std::optional<Ns> user_cpu;
    std::optional<Ns> system_cpu;
    std::optional<Ns> real_time;
    Count promoted_bytes;
    Count tenuring_threshold;
    Count pending_finalizers;
    bool allocation_failed = false;  ///< the allocation that asked for it found no room even afterwards

    /// The mean over the threads that were waited for, which follows from their mean idle time.
    std::optional<Ns> mean_time_to_stop() const;

    /// Takes in a classic <af>, <sys> or <con>.
    void add_classic(const Element& stanza);
    /// Takes in a stanza from <exclusive-start> to <exclusive-end>.
    void add_modern(const Element& stanza);
};

}  // namespace gctap::openj9
