#pragma once

#include "layout.h"
#include "records.h"
#include "runtimes/shared/jvmti/link.h"

namespace gctap::openj9 {

using Address = std::uintptr_t;

class Memory;

/// Reads the collector's own structures.
///
/// open() follows each kind of pointer through the kernel, where a wrong address is an error and no crash, and checks
/// what it finds against what else is known. Only what is confirmed so is later read directly, with the world stopped.
class Structures {
public:
    /// Why each fact cannot be read; "" if it can.
    struct Obstacles {
        const char* threads = "";
        const char* bytes = "";
        const char* regions = "";
        const char* contexts = "";
        const char* cards = "";
    };

    /// `folder` holds the JVM's libraries, and `thread` is the caller as the JVM knows it.
    void open(std::string_view folder, Address thread, std::int64_t heap_max_bytes, bool is_balanced);

    const Obstacles& obstacles() const { return why_not_; }

    void share_heap_ranges(const Link::Use& link) const;

    /// Whether the JVM has a GC log that the program has switched off.
    bool log_was_switched_off() const;

    /// At any time. It is `unread` if the thread has just ended.
    std::int64_t bytes_of(Address thread) const;
    /// Whether a collection has run since that thread first allocated. False if that cannot be told.
    bool has_seen_a_collection(Address thread) const;

    // These three are for the thread that runs a collection, while the world is stopped.
    void send_survey(const Link::Use& link, bool is_start);
    void send_bytes(const Link::Use& link) const;
    void send_cards(const Link::Use& link);

private:
    static constexpr int most_contexts = 256;
    static constexpr int most_nodes = 1024;
    static constexpr int most_workers = 1024;

    void confirm(Address thread, std::int64_t heap_max_bytes, bool is_balanced);
    bool confirm_threads(Memory& memory, Address thread, std::int64_t heap_max_bytes);
    bool confirm_nodes(Memory& memory);
    bool confirm_regions(Memory& memory, std::int64_t heap_max_bytes);
    bool confirm_contexts(Memory& memory, Address thread);
    bool confirm_cards(Memory& memory, Address thread) const;

    /// These two return whether all was as it must be. A region that is not may have been visited.
    template <class Visit>
    bool for_each_thread(Memory& memory, Visit visit) const;
    template <class Visit>
    bool for_each_region(Memory& memory, std::uint64_t most, Visit visit) const;

    /// Null unless the thread is one of this JVM's, and the collector knows it.
    Address environment_of(Memory& memory, Address thread) const;
    std::int64_t bytes_in(Memory& memory, Address environment) const;
    ThreadGroup::Kind kind_of_thread(Memory& memory, Address thread, Address environment, pid_t own_tid) const;
    RegionRun::Kind kind_of_region(Memory& memory, Address region) const;
    std::int16_t index_of(Address context) const;
    bool clock_counts_nanoseconds() const;

    Layout layout_;
    Obstacles why_not_;
    bool is_balanced_ = false;
    Address vm_ = 0;
    Address collector_ = 0;

    Address manager_ = 0;
    Address table_ = 0;
    std::uint64_t table_count_ = 0;
    std::uint64_t stride_ = 0;
    std::uint64_t region_bytes_ = 0;
    Address heap_start_ = 0;  ///< of the table, if there is one
    Address lowest_region_ = 0;
    std::uint64_t heap_max_bytes_ = 0;

    bool binds_to_nodes_ = false;  ///< they are real, and not simulated
    std::int64_t nodes_ = 0;
    std::uint64_t leaders_ = 0;  ///< the nodes with both memory and processors, which the collector numbers from 1
    std::int16_t node_of_leader_[most_nodes + 1]{};

    int context_count_ = 0;
    Address contexts_[most_contexts]{};
    ContextFacts context_facts_[most_contexts]{};

    bool times_cards_ = false;
    int worker_count_ = 0;
    Address workers_[most_workers]{};  ///< their environments, which last as long as the collector
};

}  // namespace gctap::openj9
