// The state of a process's memory, which findings look at over the whole run.
#pragma once

#include "analysis/gauge.hpp"
#include "heap_history.hpp"
#include "heap_trend.hpp"
#include "resident_history.hpp"

namespace diagnosis {

/// How many of the heap's regions lie on nodes where no mutator may run.
struct Placement {
    std::int64_t local = 0;
    std::int64_t foreign = 0;
};

/// Which line's objects pile up. What was alive in the first part of the run is taken off, as it may be meant to stay.
class LiveSites {
public:
    /// `soft_class` is a part of the name of each class of soft references; empty if there are none.
    void add(const Survivors& survivors, std::string_view soft_class);
    void add(const AllocationSample& sample) { allocated_.add(sample.stack(), sample.bytes()); }

    bool is_sampled() const { return first_.has_value(); }

    /// Whether survivors were listed just once, as at the end of a flight recording. Then growing_for() is absent.
    bool was_listed_once() const { return listings_ == 1; }

    /// These two are empty while no line has enough samples to be sure of.
    const std::optional<Code>& growing() const { return growing_; }
    const std::optional<Code>& largest() const { return largest_; }

    /// The time in which growing() gained its amount; absent if that is all the time that was sampled.
    std::optional<Ns> growing_for() const { return growing_for_; }

    /// Whether the code that makes growing()'s objects also makes soft references.
    bool grows_softly() const { return grows_softly_; }

    /// The share of all that growing()'s line has allocated that is still alive, or not yet found dead.
    double kept_share() const { return kept_share_; }

    /// Whether this line's objects were much of what had survived, when most had. True if that is not sampled.
    bool survives(const Stack& stack) const { return fullest_.amount_of(stack) >= fullest_.total() / 10; }

    /// The least that was alive, lately, of the lines whose objects come and go.
    std::optional<std::int64_t> in_flight() const { return in_flight_; }
    /// Call after a global cycle, which frees those of them that had been promoted.
    void expect_in_flight() { measures_in_flight_ = true; }

private:
    std::optional<Ns> first_;
    std::int64_t listings_ = 0;
    CodeShares allocated_;
    bool grows_softly_ = false;
    double kept_share_ = 0;
    bool measures_in_flight_ = false;
    std::optional<std::int64_t> in_flight_;
    CodeShares fullest_;
    CodeShares baseline_;
    CodeShares next_baseline_;
    Ns baseline_at_{};
    Ns next_baseline_at_{};
    double most_bytes_ = 0;
    std::optional<Code> growing_;
    std::optional<Ns> growing_for_;
    std::optional<Code> largest_;
};

/// Memory that ran out: the first time that it was fatal, or else the first time.
struct Exhaustion : RanOut {
    std::string message;
    Stack stack;
};

/// The largest holder that a dump of the heap showed.
struct TopHolder {
    std::string name;
    std::string object_class;
    std::string element_class;
    std::optional<std::int64_t> elements;
    std::int64_t retained_bytes = 0;
    std::int64_t reachable_bytes = 0;  // in all of that heap; 0 if the holder was found from samples
};

/// What the collections that nobody asked for have freed, where the runtime counts it.
struct Freed {
    std::int64_t collections = 0;
    std::int64_t objects = 0;
    std::optional<std::int64_t> malloc_bytes;
    std::int64_t most_at_once = 0;  // of those bytes, or the fall of resident memory at each of two collections
    std::int64_t objects_then = 0;
    std::int64_t largest_fall = 0;
};

struct Memory {
    HeapTrend heap;
    HeapHistory history;
    bool trend_is_of_size = false;  // what survives is not known, and the heap's size follows it
    std::optional<std::int64_t> most_committed;
    /// For a collector that leaves garbage in the heap: the trend of the samples that survive. It is kept only if they
    /// have been taken from the start.
    std::optional<HeapTrend> sampled_heap;
    std::optional<std::int64_t> after_relief;  // in use after the last full collection that cleared soft references
    /// Where a runtime counts them, the trend of the live data together with the stacks and globals.
    std::optional<HeapTrend> with_roots;
    std::int64_t root_bytes = 0;
    Ns last_cycle{};
    LiveSites sites;
    Placement placement;
    std::vector<std::int64_t> context_regions;  // of each allocation context, in their order
    Gauge metadata;
    std::optional<std::int64_t> first_metadata;
    std::optional<std::int64_t> classes;
    Gauge direct;
    Gauge finalizers;
    std::optional<Exhaustion> exhausted;
    ResidentHistory resident;
    std::optional<Code> native_site;  // that holds most of what malloc has handed out
    bool samples_native = false;
    std::optional<Code> thread_site;  // that started most of the threads
    CodeShares triggers;              // the code that ran as collections began
    Freed freed;
    std::optional<TopHolder> holder;

    void add(const NativeSites& blocks);
    void add(const ThreadSites& threads);
    void add(const HeapHolders& holders);

    void add(const MemoryUse& use);

    void add(const OutOfMemory& event);

    void add(const AllocContexts& contexts);
};

}  // namespace diagnosis
