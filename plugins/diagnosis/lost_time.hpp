// The ledger of lost time. Each moment of a stop is booked under one cause, so the causes add up to the stopped time.
// Stalls hold one thread and concurrent work holds none, so those are totals of their own.
#pragma once

#include <array>
#include <initializer_list>

#include "analysis/stop_parts.hpp"

namespace diagnosis {

using namespace analysis;

enum class Cause {
    reaching,
    around,
    blocked,
    other_stops,
    heap_dumps,
    program,
    direct_memory,
    large_objects,
    metadata,
    evacuation_failure,
    full_heap,
    references,
    cards,
    roots,
    weak_roots,
    futile,
    garbage,
    survivors,
    old_generation,
    critical_section,
    no_memory,
    finalizers,
    count,
};

struct CauseName {
    const char* key;   // in JSON
    const char* text;  // in a list of where the time went
};

inline constexpr std::array<CauseName, static_cast<std::size_t>(Cause::count)> cause_names{{
    {"reaching-stops", "waiting for threads to stop"},
    {"around-pauses", "the runtime's time around pauses"},
    {"blocked", "pauses that could not run"},
    {"other-stops", "stops that the collector did not choose"},
    {"heap-dumps", "heap dumps and class histograms inside pauses"},
    {"explicit", "collections that the program asked for"},
    {"direct-memory", "collections for memory outside the heap"},
    {"large-objects", "collections for large objects"},
    {"metadata", "collections for classes or code"},
    {"evacuation-failure", "failed evacuations"},
    {"full-heap", "collections of a nearly full heap"},
    {"references", "finalizers and weak references"},
    {"cards", "scanning cards"},
    {"roots", "scanning stacks and other roots"},
    {"weak-roots", "interned strings and other weak tables"},
    {"futile", "collections that freed almost nothing"},
    {"garbage", "collecting garbage"},
    {"survivors", "moving data that stays"},
    {"old-generation", "collecting the whole heap"},
    {"critical-section", "waiting for native critical sections"},
    {"no-memory", "waiting for free memory"},
    {"finalizers", "finalizers that waited"},
}};

inline const CauseName& names_of(Cause cause) { return cause_names.at(static_cast<std::size_t>(cause)); }

/// The time that some events took. A busy machine stretches `wall`, and leaves `work` as it is.
struct Cost {
    std::int64_t count = 0;
    Ns wall{};
    Ns work{};
    Ns longest_wall{};
    Ns longest_work{};

    void add(Ns took, Ns worked) { add({1, took, worked, took, worked}); }
    void add(const Cost& more) {
        *this = {count + more.count, wall + more.wall, work + more.work, std::max(longest_wall, more.longest_wall),
                 std::max(longest_work, more.longest_work)};
    }
};

/// What one cause has cost.
struct Entry {
    Cost stopped;
    Cost stalled;
    Ns concurrent{};  // the length of its concurrent cycles, by which their CPU time is shared out
    std::int64_t cycles = 0;

    void add(const Entry& more) {
        stopped.add(more.stopped);
        stalled.add(more.stalled);
        concurrent += more.concurrent;
        cycles += more.cycles;
    }
};

using Causes = std::initializer_list<Cause>;

class LostTime {
public:
    Entry& operator[](Cause cause) { return entries_.at(static_cast<std::size_t>(cause)); }
    const Entry& operator[](Cause cause) const { return entries_.at(static_cast<std::size_t>(cause)); }

    Entry sum(Causes causes) const {
        Entry total;
        for (const Cause cause : causes) total.add((*this)[cause]);
        return total;
    }

    Entry total() const {
        Entry all;
        for (const Entry& entry : entries_) all.add(entry);
        return all;
    }

    void add(const LostTime& more) {
        for (std::size_t index = 0; index < entries_.size(); ++index) entries_[index].add(more.entries_[index]);
    }

private:
    std::array<Entry, cause_names.size()> entries_{};
};

}  // namespace diagnosis
