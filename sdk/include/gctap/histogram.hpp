// Percentiles of durations in bounded memory: exact while there are few, and within 1% beyond.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "events.hpp"

namespace gctap {

class Histogram {
public:
    /// Percentiles are exact up to this many distinct durations. The count, total and maximum always are.
    static constexpr std::size_t exact_limit = 1024;

    /// A negative duration counts as 0.
    void add(Ns duration) {
        duration = std::max(duration, Ns{});
        ++count_;
        total_ += duration;
        max_ = std::max(max_, duration);
        put(duration, 1);
    }

    void merge(const Histogram& other) {
        count_ += other.count_;
        total_ += other.total_;
        max_ = std::max(max_, other.max_);
        for (const auto& [duration, times] : other.counts_) put(duration, times);
    }

    std::int64_t count() const { return count_; }
    Ns total() const { return total_; }
    std::optional<Ns> max() const { return count_ > 0 ? std::optional(max_) : std::nullopt; }

    /// By nearest rank: the least duration that `percent` (0 to 100) of all do not exceed. Absent if there are none.
    std::optional<Ns> percentile(double percent) const {
        // Without the allowance, rounding can push a whole rank, such as 99.9% of 1,000, up to the next.
        const auto rank = static_cast<std::int64_t>(std::ceil(percent * static_cast<double>(count_) / 100 - 1e-7));
        if (rank >= count_) return max();
        std::int64_t seen = 0;
        for (const auto& [duration, times] : counts_) {
            seen += times;
            if (seen >= rank) return std::min(duration, max_);
        }
        return max();
    }

private:
    /// The middle of a bucket. Each doubling has 64 of them, so this is off by 1/128 at most.
    static Ns rounded(Ns duration) {
        const auto value = static_cast<std::uint64_t>(duration.count());
        const std::uint64_t width = std::bit_floor(value) / 64;
        return width <= 1 ? duration : Ns(value / width * width + width / 2);
    }

    void put(Ns duration, std::int64_t times) {
        counts_[exact_ ? duration : rounded(duration)] += times;
        if (!exact_ || counts_.size() <= exact_limit) return;
        exact_ = false;
        std::map<Ns, std::int64_t> buckets;
        for (const auto& [value, count] : counts_) buckets[rounded(value)] += count;
        counts_ = std::move(buckets);
    }

    std::map<Ns, std::int64_t> counts_;
    bool exact_ = true;
    std::int64_t count_ = 0;
    Ns total_{};
    Ns max_{};
};

}  // namespace gctap
