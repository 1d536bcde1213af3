#pragma once

#include <set>

#include "events/codec.h"
#include "runtimes/hotspot/jfr/collection.h"
#include "runtimes/hotspot/jfr/stops.h"

namespace gctap::hotspot::jfr {

/// Turns a recording's events on collections into cycles, pauses and stops. The JVM writes most of a collection's
/// events as it ends, which can be a chunk or more after it began.
class Collections {
public:
    struct Wanted {
        bool phases = false;
        bool stacks = false;
    };

    /// Nothing before `from` is published.
    Collections(Sink& sink, Collector collector, Ns from, Wanted wanted)
        : sink_(sink), publisher_(sink), collector_(collector), from_(from), wanted_(wanted) {}

    /// Has each pause of a collector that works in pauses give the heap's growth as the bytes allocated before it.
    void count_allocation() { counts_allocation_ = collects_in_pauses(collector_); }

    /// Throws Unreadable if the chunk is past a limit.
    void read(const TimedEvents& events, Stacks& stacks);

    /// Publishes the collections that have ended by `time`, and gives up on those that began before `overdue` and have
    /// not. Returns the time up to which all is out.
    Ns publish_until(Ns time, Ns overdue);

    /// What the last collection before this time left in the heap. Call it before publish_until() passes that time.
    std::optional<std::int64_t> used_after_last(Ns time) const;

    bool met_gc_locker() const { return met_gc_locker_; }

private:
    /// A thread's call of System.gc(), or its allocation that found no room.
    struct Request {
        Interval span;
        Kept<CycleEnd> requester;
    };

    Collection* find(const Value& event, Ns time);
    Collection& find_or_add(const Value& event, Interval when, bool begins);
    void read_collections(const TimedEvents& events);
    void read_facts(const TimedEvents& events);
    void read_requests(const TimedEvents& events, Stacks& stacks);
    void add_requester(Cycle& cycle) const;
    void add_heap(Collection& collection, Pause& pause);
    void publish(Collection& collection, const std::set<Ns>& pause_starts);

    Sink& sink_;
    Publisher publisher_;
    Collector collector_;
    Ns from_;
    Wanted wanted_;
    bool counts_allocation_ = false;
    bool met_gc_locker_ = false;
    /// By number. Generational Shenandoah marks the old generation under the number of the cycle before.
    std::multimap<std::int64_t, Collection> waiting_;
    Stops stops_;
    std::set<Ns> full_starts_;
    std::multimap<Ns, Request> explicit_calls_;           ///< by their ends
    std::map<std::int64_t, Request> failed_allocations_;  ///< by the number of the collection that they needed
    HeapState last_after_;
    std::optional<std::int64_t> last_used_;
};

}  // namespace gctap::hotspot::jfr
