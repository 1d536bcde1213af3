// The state of a process's memory, which findings look at over the whole run.
#pragma once

#include "analysis/account.hpp"
#include "analysis/sites.hpp"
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
    void add(const Survivors& survivors) {
        CodeShares now;
        Code all;
        for (const AllocationSite& site : survivors.sites()) {
            const double variance = variance_of(site).value_or(0);
            now.add({stack_of(site.stack()), std::string(site.object_class()), site.bytes(), variance});
            all.amount += site.bytes();
            all.variance += variance;
        }
        if (!first_) first_ = survivors.time();
        // The baseline is renewed each time that the run's length doubles, and so is from its second quarter.
        if (survivors.time() - *first_ >= 2 * (next_baseline_at_ - *first_)) {
            baseline_ = std::exchange(next_baseline_, now);
            baseline_at_ = std::exchange(next_baseline_at_, survivors.time());
        }
        // A program that dies of its leak lets go of it on the way out.
        if (static_cast<double>(all.amount) < most_bytes_ / 2) return;
        most_bytes_ = std::max(most_bytes_, all.sure_amount());
        growing_ = now.top(baseline_);
        largest_ = now.top();
        growing_for_.reset();
        if (!growing_ || growing_->amount < now.total() / 10) {
            growing_ = largest_;
        } else if (baseline_.total() > 0) {
            growing_for_ = survivors.time() - baseline_at_;
        }
    }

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
    /// Shenandoah leaves garbage where it lies until it needs the room, which hides a leak. This trend is of the
    /// samples that survive, and is kept only if they have been taken from the start.
    std::optional<HeapTrend> sampled_heap;
    LiveSites sites;
    Placement placement;
    Gauge metadata;
    std::optional<std::int64_t> first_metadata;
    std::optional<std::int64_t> classes;
    Gauge direct;
    Gauge finalizers;
    std::optional<Exhaustion> exhausted;

    void add(const MemoryUse& use) {
        metadata.set(use.metadata_bytes(), use.metadata_limit_bytes());
        if (!first_metadata) first_metadata = use.metadata_bytes();
        if (use.classes()) classes = use.classes();
        direct.set(use.direct_bytes(), use.direct_limit_bytes());
        finalizers.set(use.pending_finalizers());
    }

    void add(const OutOfMemory& event) {
        if (exhausted && (exhausted->fatal || !event.fatal())) return;
        const Stack earlier = exhausted && exhausted->memory == event.memory() ? exhausted->stack : Stack{};
        exhausted = {{event.memory(), event.time(), std::string(event.thread()), event.fatal()},
                     std::string(event.message()),
                     event.stack().empty() ? earlier : stack_of(event.stack())};
    }

    void add(const AllocContexts& contexts) {
        Placement now;
        for (const Context& context : contexts.contexts()) {
            now.local += context.local().value_or(0);
            now.foreign += context.foreign().value_or(0);
        }
        // The heap of a process that has just ended can no longer be placed.
        if (now.local + now.foreign > 0) placement = now;
    }
};

}  // namespace diagnosis
