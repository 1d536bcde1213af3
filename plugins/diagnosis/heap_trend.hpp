// Tells a heap whose live data keeps growing from one that warms up, or fills with garbage between old collections.
#pragma once

#include <deque>
#include <functional>

#include "analysis/thinned.hpp"
#include "trend.hpp"

namespace diagnosis {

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

    /// When the last global cycle ended.
    std::optional<Ns> confirmed_at() const { return live_.empty() ? std::nullopt : std::optional(live_.back().time); }

    /// The most that any collection left, garbage included.
    std::int64_t most_left() const { return most_left_; }

    std::int64_t global_cycles() const { return global_cycles_; }

    /// The least that the heap held after a collection early in the run, and after the last one.
    std::optional<Growth> first_and_last() const;

    /// Whether some growth is enough to report.
    using Matters = std::function<bool(const Growth&)>;

    /// Growth of what survives global cycles, which is steady and has not stopped. It can reach `room` at most.
    std::optional<Growth> growth(Ns now, std::int64_t room, const Matters& matters) const;

    /// The same of what survives any collection. That includes old garbage, so there is none if the last global cycle
    /// found much of that.
    std::optional<Growth> unconfirmed_growth(Ns now, const Matters& matters) const;

private:
    static constexpr std::size_t enough_globals = 3;
    static constexpr double nearly_full = 0.8;

    void confirm();

    /// Once the heap is nearly full, collections slow the program and so its leak, and stalls hide the live data.
    static bool goes_on(const Growth& growth, bool is_nearly_full, const Floor& latest, Ns now);

    std::optional<std::int64_t> max_bytes_;
    std::optional<std::int64_t> fixed_size_;
    Thinned<Floor> floors_{256};
    std::optional<Floor> last_;
    std::optional<Floor> marked_;  // the lowest since a global cycle whose garbage may not all be freed yet
    int young_cycles_since_ = 0;
    std::deque<Floor> live_;  // after the last few global cycles
    std::optional<std::int64_t> most_live_;
    std::int64_t most_left_ = 0;
    std::int64_t global_cycles_ = 0;
    std::int64_t most_since_confirmed_ = 0;
    bool found_old_garbage_ = false;
};

}  // namespace diagnosis
