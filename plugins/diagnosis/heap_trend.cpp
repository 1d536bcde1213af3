#include "heap_trend.hpp"

#include "rules.hpp"

namespace diagnosis {

void HeapTrend::add(Ns time, std::int64_t used, std::optional<std::int64_t> committed) {
    if (floors_.points().empty()) fixed_size_ = committed;
    if (committed != fixed_size_) fixed_size_.reset();
    last_ = Floor{time, used};
    floors_.add(*last_);
    if (marked_ && used < marked_->used) marked_ = last_;
}

void HeapTrend::confirm() {
    if (!marked_) return;
    live_.push_back(*marked_);
    most_live_ = std::max<std::optional<std::int64_t>>(most_live_, marked_->used);
    marked_.reset();
    if (live_.size() > enough_globals) live_.pop_front();
}

std::optional<Growth> HeapTrend::growth(Ns now, bool runs_on) const {
    if (live_.empty()) return std::nullopt;
    std::vector<Floor> floors = floors_.points();
    Ns confirmed = live_.back().time;
    // A program that dies of its leak lets go of it on the way out.
    const auto peak = std::max_element(floors.begin(), floors.end(), [](auto& a, auto& b) { return a.used < b.used; });
    const bool dropped = now - peak->time < (now - floors.front().time) / 10 && fill(peak->used) >= nearly_full;
    if (dropped && live_.size() > 1 && confirmed > peak->time && live_.back().used < live_[live_.size() - 2].used / 2) {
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

bool HeapTrend::harms(std::int64_t from, std::int64_t to, bool runs_on) const {
    using namespace heap_growth;
    if (!limit()) return to - from >= least_bytes_without_limit && to / 2 >= from && live_.size() == enough_globals;
    return (fill(to) >= least_fill && fill(to - from) >= least_growth) ||
           (runs_on && live_.size() > 1 && fill(to - from) >= least_growth_if_running);
}

bool HeapTrend::goes_on(const Growth& growth, const Floor& latest, Ns now) const {
    const Ns since = now - growth.during.to;
    if (since <= growth.during.length() / 3) return true;
    if (fill(growth.to_bytes) >= nearly_full) return since <= growth.during.length();
    return static_cast<double>(latest.used - growth.to_bytes) >= growth.per_second() * in_seconds(since) / 3;
}

std::optional<Growth> HeapTrend::growth_since(const std::vector<Floor>& floors, Ns from, bool runs_on) const {
    const auto first = std::partition_point(floors.begin(), floors.end() - 1, [&](auto& f) { return f.time < from; });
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

}  // namespace diagnosis
