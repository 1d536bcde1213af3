// What a log says of one pause, in either dialect.
#pragma once

#include "runtimes/openj9/log/stanzas.h"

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
    Count local_bytes;  ///< in regions on the node of the threads that allocated them
    Count remote_bytes;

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
    Count last_address;  ///< by which the JVM knows that thread
    std::string last_thread;

    // Only a probe knows these three.
    Count requester_tid;
    std::string requester;
    std::optional<Ns> gc_cpu;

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
    Count soft_references_cleared;
    Count requested_bytes;           ///< by the allocation that failed
    bool allocation_failed = false;  ///< that allocation found no room even afterwards
    bool gave_up = false;            ///< collections took too long for what they freed, so the next allocation fails
    bool completes_cycle = false;    ///< under Metronome: it does all that is left of the cycle, and is no quantum
    bool takes_over = false;         ///< its next global collection takes the place of a concurrent mark
    bool repeats_call = false;       ///< it is the second collection of one call of System.gc()

    std::string largest_consumer;  ///< the thread that has allocated most since the collection before
    Count largest_consumer_id;
    Count largest_consumer_bytes;

    /// The mean over the threads that were waited for, which follows from their mean idle time.
    std::optional<Ns> mean_time_to_stop() const;

    /// Takes in a classic <af>, <sys> or <con>.
    void add_classic(const Element& stanza);
    /// Takes in a stanza from <exclusive-start> to <exclusive-end>.
    void add_modern(const Element& stanza);
    /// Takes in one of Metronome's <gc-op>s, which tell of free bytes alone.
    void add_metronome(const Element& operation, Count heap_bytes);
};

/// What a scavenge's <gc-op> has moved to the tenured space.
Count bytes_promoted_in(const Element& operation);

/// A heap of one space, which holds what is not free.
Heap plain_heap(Count free_bytes, Count total_bytes);

}  // namespace gctap::openj9
