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
    void add(Ns time, std::int64_t used, std::optional<std::int64_t> committed) {
        if (floors_.points().empty()) fixed_size_ = committed;
        if (committed != fixed_size_) fixed_size_.reset();
        last_ = Floor{time, used};
        floors_.add(*last_);
        if (marked_ && used < marked_->used) marked_ = last_;
    }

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
    std::optional<Growth> growth(Ns now, bool runs_on) const {
        if (live_.empty()) return std::nullopt;
        std::vector<Floor> floors = floors_.points();
        Ns confirmed = live_.back().time;
        // A program that dies of its leak lets go of it on the way out.
        const auto peak =
            std::max_element(floors.begin(), floors.end(), [](auto& a, auto& b) { return a.used < b.used; });
        const bool dropped = now - peak->time < (now - floors.front().time) / 10 && fill(peak->used) >= nearly_full;
        if (dropped && live_.size() > 1 && confirmed > peak->time &&
            live_.back().used < live_[live_.size() - 2].used / 2) {
            confirmed = live_[live_.size() - 2].time;
            floors.erase(peak + 1, floors.end());
        }
        // Garbage that a later collection freed was never growth.
        for (std::size_t i = floors.size() - 1; i > 0; --i)
            floors[i - 1].used = std::min(floors[i - 1].used, floors[i].used);
        // What came after the last global cycle may be garbage too. It shows only whether the growth has stopped.
        const Floor latest = floors.back();
        while (floors.size() > 1 && floors.back().time > confirmed) floors.pop_back();

        const Ns span = confirmed - floors.front().time;
        // A leak can begin late, so shorter and shorter ends of the run are tried, if they hold enough global cycles.
        for (Ns recent = span; recent > Ns{}; recent /= 2) {
            if (recent < span && (live_.size() < enough_globals || confirmed - recent > live_.front().time)) break;
            const auto found = growth_since(floors, confirmed - recent, runs_on);
            if (found && goes_on(*found, latest, now)) return found;
        }
        return std::nullopt;
    }

private:
    static constexpr std::size_t enough_globals = 3;
    static constexpr double nearly_full = 0.8;
    static constexpr double grown_without_limit = 256 << 20;

    struct Floor {
        Ns time;
        std::int64_t used;
        void absorb(const Floor& later) { used = std::min(used, later.used); }
    };

    void confirm() {
        if (!marked_) return;
        live_.push_back(*marked_);
        most_live_ = std::max<std::optional<std::int64_t>>(most_live_, marked_->used);
        marked_.reset();
        if (live_.size() > enough_globals) live_.pop_front();
    }

    double fill(std::int64_t bytes) const { return fraction(bytes, limit().value_or(0)); }

    bool harms(std::int64_t from, std::int64_t to, bool runs_on) const {
        if (!limit())
            return static_cast<double>(to - from) >= grown_without_limit && to / 2 >= from &&
                   live_.size() == enough_globals;
        return (fill(to) >= 0.5 && fill(to - from) >= 0.2) || (runs_on && live_.size() > 1 && fill(to - from) >= 0.1);
    }

    /// Once the heap is nearly full, collections slow the program and so its leak, and stalls hide the live data.
    bool goes_on(const Growth& growth, const Floor& latest, Ns now) const {
        const Ns since = now - growth.during.to;
        if (since <= growth.during.length() / 3) return true;
        if (fill(growth.to_bytes) >= nearly_full) return since <= growth.during.length();
        return static_cast<double>(latest.used - growth.to_bytes) >= growth.per_second() * in_seconds(since) / 3;
    }

    /// `floors` never fall.
    std::optional<Growth> growth_since(const std::vector<Floor>& floors, Ns from, bool runs_on) const {
        const auto first =
            std::partition_point(floors.begin(), floors.end() - 1, [&](auto& f) { return f.time < from; });
        const Floor& last = floors.back();
        if (last.time <= first->time || !harms(first->used, last.used, runs_on)) return std::nullopt;
        const auto reaching = [&](double part) {
            return std::partition_point(first, floors.end() - 1, [&](auto& f) {
                return static_cast<double>(f.used - first->used) < part * static_cast<double>(last.used - first->used);
            });
        };
        const auto begun = reaching(0.1);
        const auto almost_done = reaching(0.9);
        const Ns span = last.time - first->time;
        const bool steady = almost_done - begun >= 2 && ratio(almost_done->time - std::prev(begun)->time, span) >= 0.4;
        const bool ongoing = ratio(last.time - almost_done->time, span) <= (fill(last.used) >= nearly_full ? 0.5 : 0.3);
        if (!steady || !ongoing) return std::nullopt;
        return Growth{{first->time, last.time}, first->used, last.used, limit()};
    }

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
