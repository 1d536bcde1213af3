// Tells a heap whose live data keeps growing from one that warms up, or fills with garbage between old collections.
#pragma once

#include <deque>

#include "analysis/thinned.hpp"
#include "evidence.hpp"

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
        floors_.add({time, used});
        blind_ = false;
    }

    /// A collection has ended whose result says nothing of the live data.
    void add_blind() { blind_ = true; }

    /// A cycle has looked at the whole heap, so what stays from `began` on was alive.
    void add_global(Ns began) {
        globals_.push_back(began);
        if (globals_.size() > enough_globals) globals_.pop_front();
    }

    /// Without a stated maximum, a heap that never changed its size is taken to be at it.
    std::optional<std::int64_t> limit() const { return max_bytes_ > 0 ? max_bytes_ : fixed_size_; }

    std::optional<Growth> growth(Ns now) const {
        std::vector<Floor> floors = floors_.points();
        if (floors.empty() || globals_.empty()) return std::nullopt;
        if (blind_) now = floors.back().time;
        // A program that dies of its leak lets go of it on the way out.
        const auto peak =
            std::max_element(floors.begin(), floors.end(), [](auto& a, auto& b) { return a.used < b.used; });
        const Ns span = now - floors.front().time;
        if (now - peak->time < span / 10 && fill(peak->used) >= nearly_full) floors.erase(peak + 1, floors.end());
        // Garbage that a later collection freed was never growth.
        for (std::size_t i = floors.size() - 1; i > 0; --i)
            floors[i - 1].used = std::min(floors[i - 1].used, floors[i].used);

        if (const auto found = growth_since(floors, floors.front().time, globals_.back(), now)) return found;
        // A leak can begin late. So does the last tooth of a healthy sawtooth, which has no global cycles in it.
        if (globals_.size() < enough_globals) return std::nullopt;
        for (Ns recent = span / 2; recent > Ns{} && now - recent < globals_.front(); recent /= 2) {
            if (const auto found = growth_since(floors, now - recent, globals_[enough_globals - 2], now)) return found;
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

    double fill(std::int64_t bytes) const { return ratio(Ns(bytes), Ns(limit().value_or(0))); }

    /// `floors` never fall.
    std::optional<Growth> growth_since(const std::vector<Floor>& floors, Ns from, Ns confirmed, Ns now) const {
        const auto at = [&](Ns time) {
            return std::partition_point(floors.begin(), floors.end() - 1, [&](auto& f) { return f.time < time; });
        };
        const auto first = at(from);
        const Floor& last = floors.back();
        const auto grown = static_cast<double>(last.used - first->used);
        const auto reaching = [&](double part) {
            return std::partition_point(first, floors.end() - 1, [&](auto& f) {
                return static_cast<double>(f.used - first->used) < part * grown;
            });
        };
        const bool harmful =
            limit() ? fill(last.used) >= 0.5 && fill(last.used - first->used) >= 0.2
                    : grown >= grown_without_limit && last.used / 2 >= first->used && globals_.size() == enough_globals;
        if (!harmful || last.time <= first->time) return std::nullopt;

        const auto begun = reaching(0.1);
        const auto almost_done = reaching(0.9);
        const Ns span = now - first->time;
        const bool steady = almost_done - begun >= 2 && ratio(almost_done->time - std::prev(begun)->time, span) >= 0.4;
        // Once the heap is nearly full, collections slow the program and so its leak.
        const bool ongoing = ratio(now - almost_done->time, span) <= (fill(last.used) >= nearly_full ? 0.5 : 0.3);
        const bool alive = at(confirmed) >= reaching(0.4);
        if (!steady || !ongoing || !alive) return std::nullopt;
        return Growth{{first->time, last.time}, first->used, last.used, limit()};
    }

    std::optional<std::int64_t> max_bytes_;
    std::optional<std::int64_t> fixed_size_;
    Thinned<Floor> floors_{256};
    std::deque<Ns> globals_;  // when the last few began
    bool blind_ = false;
};

}  // namespace diagnosis
