// Tells a heap whose live data keeps growing from one that warms up, or fills with garbage between old collections.
#pragma once

#include <deque>

#include "analysis/thinned.hpp"
#include "shares.hpp"

namespace diagnosis {

struct Growth {
    Interval during;
    std::int64_t from_bytes = 0;
    std::int64_t to_bytes = 0;
    std::optional<std::int64_t> limit_bytes;

    double per_second() const { return static_cast<double>(to_bytes - from_bytes) / in_seconds(during.length()); }
};

class HeapTrend {
public:
    explicit HeapTrend(std::optional<std::int64_t> max_bytes) : max_bytes_(max_bytes) {}

    /// The heap after a collection.
    void add(Ns time, std::int64_t used, std::optional<std::int64_t> committed);

    /// A global cycle has ended. If it `only_marked`, the garbage that it found is freed by the collections that
    /// follow.
    void add_global(bool only_marked) {
        confirm();
        marked_ = last_;
        young_cycles_since_ = 0;
        if (!only_marked) confirm();
    }

    /// G1's mixed collections begin after one young one, and have ended by the next.
    void add_young() {
        if (++young_cycles_since_ == 2) confirm();
    }

    /// Without a stated maximum, a heap that never changed its size is taken to be at it.
    std::optional<std::int64_t> limit() const { return max_bytes_ > 0 ? max_bytes_ : fixed_size_; }

    /// What survived the last global cycle, and the most that survived any.
    std::optional<std::int64_t> live() const { return live_.empty() ? std::nullopt : std::optional(live_.back().used); }
    std::optional<std::int64_t> most_live() const { return most_live_; }

    /// Growth of what survives global cycles, which is steady and has not stopped. A process that `runs_on` may fill
    /// its heap long after, so less of it counts.
    std::optional<Growth> growth(Ns now, bool runs_on) const;

private:
    static constexpr std::size_t enough_globals = 3;
    static constexpr double nearly_full = 0.8;

    struct Floor {
        Ns time;
        std::int64_t used;
        void absorb(const Floor& later) { used = std::min(used, later.used); }
    };

    void confirm();

    double fill(std::int64_t bytes) const { return fraction(bytes, limit().value_or(0)); }

    bool harms(std::int64_t from, std::int64_t to, bool runs_on) const;

    /// Once the heap is nearly full, collections slow the program and so its leak, and stalls hide the live data.
    bool goes_on(const Growth& growth, const Floor& latest, Ns now) const;

    /// `floors` never fall.
    std::optional<Growth> growth_since(const std::vector<Floor>& floors, Ns from, bool runs_on) const;

    std::optional<std::int64_t> max_bytes_;
    std::optional<std::int64_t> fixed_size_;
    Thinned<Floor> floors_{256};
    std::optional<Floor> last_;
    std::optional<Floor> marked_;  // the lowest since a global cycle whose garbage may not all be freed yet
    int young_cycles_since_ = 0;
    std::deque<Floor> live_;  // after the last few global cycles
    std::optional<std::int64_t> most_live_;
};

}  // namespace diagnosis
