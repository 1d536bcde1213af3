// How much a process allocated, from whichever facts its runtime gives.
#pragma once

#include "thread_allocations.hpp"

namespace analysis {

/// Pauses and listings of threads each count the same bytes, and each misses some: pauses those since the last one,
/// and listings up to a second's worth. So the count is the higher of the two.
class AllocationCount {
public:
    /// If the plugin `joined_late`, the first figure of each kind holds bytes from before its time, and is left out.
    explicit AllocationCount(bool joined_late) : skips_pause_(joined_late) { threads_.start(joined_late); }

    /// These two return the bytes that the event adds to the count, or nothing if it gives no count.
    std::optional<std::int64_t> add(const PauseStart& pause) {
        if (pause.allocated_bytes() && skips_pause_) first_pause_ = pause.time();
        if (!pause.allocated_bytes() || std::exchange(skips_pause_, false)) return std::nullopt;
        return raise(by_pauses_, *pause.allocated_bytes());
    }

    std::optional<std::int64_t> add(const Threads& threads) {
        const bool is_baseline = threads_.awaits_baseline();
        if (is_baseline) first_listing_ = threads.time();
        threads_.add(threads);
        std::int64_t bytes = 0;
        for (const Allocator& allocator : threads_.take()) bytes += allocator.bytes;
        const auto counts = [](const Thread& thread) { return thread.allocated_bytes().has_value(); };
        if (is_baseline || std::none_of(threads.threads().begin(), threads.threads().end(), counts))
            return std::nullopt;
        return raise(by_threads_, bytes);
    }

    /// The time of the figure that was left out, from which the count runs; 0 if none was.
    Ns counted_from() const { return by_pauses_ > by_threads_ ? first_pause_ : first_listing_; }

private:
    std::int64_t raise(std::int64_t& count, std::int64_t bytes) {
        const std::int64_t before = std::max(by_pauses_, by_threads_);
        count += std::max<std::int64_t>(bytes, 0);
        return std::max(by_pauses_, by_threads_) - before;
    }

    ThreadAllocations threads_;
    std::int64_t by_pauses_ = 0;
    std::int64_t by_threads_ = 0;
    Ns first_pause_{};
    Ns first_listing_{};
    bool skips_pause_;
};

}  // namespace analysis
