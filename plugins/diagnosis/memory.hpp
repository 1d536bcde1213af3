// The state of a process's memory, which findings look at over the whole run.
#pragma once

#include "analysis/gauge.hpp"
#include "heap_trend.hpp"

namespace diagnosis {

/// How many of the heap's regions lie on nodes where no mutator may run.
struct Placement {
    std::int64_t local = 0;
    std::int64_t foreign = 0;
};

/// Which line's objects pile up. What was alive in the first part of the run is taken off, as it may be meant to stay.
class LiveSites {
public:
    void add(const Survivors& survivors);

    bool is_sampled() const { return first_.has_value(); }

    /// These two are empty while no line has enough samples to be sure of.
    const std::optional<Code>& growing() const { return growing_; }
    const std::optional<Code>& largest() const { return largest_; }

    /// The time in which growing() gained its amount; absent if that is all the time that was sampled.
    std::optional<Ns> growing_for() const { return growing_for_; }

private:
    std::optional<Ns> first_;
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

struct Memory {
    HeapTrend heap;
    bool trend_is_of_size = false;  // what survives is not known, and the heap's size follows it
    std::optional<std::int64_t> most_committed;
    /// For a collector that leaves garbage in the heap: the trend of the samples that survive. It is kept only if they
    /// have been taken from the start.
    std::optional<HeapTrend> sampled_heap;
    LiveSites sites;
    Placement placement;
    Gauge metadata;
    std::optional<std::int64_t> first_metadata;
    std::optional<std::int64_t> classes;
    Gauge direct;
    Gauge finalizers;
    std::optional<Exhaustion> exhausted;

    void add(const MemoryUse& use);

    void add(const OutOfMemory& event);

    void add(const AllocContexts& contexts);
};

}  // namespace diagnosis
