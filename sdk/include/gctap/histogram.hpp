// Percentiles of durations in bounded memory: exact while there are few, and within 1% beyond.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <vector>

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
        other.each([&](Ns duration, std::int64_t times) { put(duration, times); });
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
        std::optional<Ns> found;
        each([&](Ns duration, std::int64_t times) {
            seen += times;
            if (!found && seen >= rank) found = std::min(duration, max_);
        });
        return found ? found : max();
    }

private:
    /// Each doubling has 64 buckets, so the middle of one is off by 1/128 at most.
    static std::size_t bucket_of(Ns duration) {
        const auto value = static_cast<std::uint64_t>(duration.count());
        const std::size_t shift = std::bit_width(value >> 7U);
        return shift * 64 + (value >> shift);
    }
    static Ns middle_of(std::size_t bucket) {
        const std::size_t shift = bucket < 128 ? 0 : bucket / 64 - 1;
        return Ns((static_cast<std::uint64_t>(bucket - shift * 64) << shift) + (std::uint64_t{1} << shift) / 2);
    }

    /// In order of duration, shortest first.
    template <class Visit>
    void each(const Visit& visit) const {
        for (const auto& [duration, times] : exact_) visit(duration, times);
        for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
            if (buckets_[bucket] > 0) visit(middle_of(bucket), buckets_[bucket]);
        }
    }

    void put(Ns duration, std::int64_t times) {
        if (!buckets_.empty()) return put_in_bucket(duration, times);
        exact_[duration] += times;
        if (exact_.size() <= exact_limit) return;
        for (const auto& [value, count] : exact_) put_in_bucket(value, count);
        exact_.clear();
    }

    void put_in_bucket(Ns duration, std::int64_t times) {
        const std::size_t bucket = bucket_of(duration);
        if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
        buckets_[bucket] += times;
    }

    /// Only one of these two is in use at a time; the other is empty.
    std::map<Ns, std::int64_t> exact_;
    std::vector<std::int64_t> buckets_;
    std::int64_t count_ = 0;
    Ns total_{};
    Ns max_{};
};

}  // namespace gctap
