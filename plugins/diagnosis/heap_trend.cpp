#include "heap_trend.hpp"

namespace diagnosis {

void HeapTrend::add(Ns time, std::int64_t used, std::optional<std::int64_t> committed) {
    if (floors_.points().empty()) fixed_size_ = committed;
    if (committed != fixed_size_) fixed_size_.reset();
    last_ = Floor{time, used};
    floors_.add(*last_);
    most_left_ = std::max(most_left_, used);
    most_since_confirmed_ = std::max(most_since_confirmed_, used);
    if (marked_ && used < marked_->used) marked_ = last_;
}

void HeapTrend::confirm() {
    if (!marked_) return;
    const std::int64_t most = std::exchange(most_since_confirmed_, 0);
    found_old_garbage_ = most - marked_->used > (most - live().value_or(0)) / 2;
    ++global_cycles_;
    live_.push_back(*marked_);
    most_live_ = std::max<std::optional<std::int64_t>>(most_live_, marked_->used);
    marked_.reset();
    if (live_.size() > enough_globals) live_.pop_front();
}

std::optional<Growth> HeapTrend::growth(Ns now, std::int64_t room, const Matters& matters) const {
    if (live_.empty()) return std::nullopt;
    const auto fills = [&](std::int64_t bytes) { return fraction(bytes, room) >= nearly_full; };
    std::vector<Floor> floors = floors_.points();
    Ns confirmed = live_.back().time;
    // A program that dies of its leak lets go of it on the way out.
    const auto peak = std::max_element(floors.begin(), floors.end(), [](auto& a, auto& b) { return a.used < b.used; });
    const bool dropped = now - peak->time < (now - floors.front().time) / 10 && fills(peak->used);
    if (dropped && live_.size() > 1 && confirmed > peak->time && live_.back().used < live_[live_.size() - 2].used / 2) {
        confirmed = live_[live_.size() - 2].time;
        floors.erase(peak + 1, floors.end());
    }
    level_down(floors);
    // What came after the last global cycle may be garbage too. It shows only whether the growth has stopped.
    const Floor latest = floors.back();
    while (floors.size() > 1 && floors.back().time > confirmed) floors.pop_back();

    const Ns span = confirmed - floors.front().time;
    // A leak can begin late, so shorter and shorter ends of the run are tried, if they hold enough global cycles.
    for (Ns recent = span; recent > Ns{}; recent /= 2) {
        if (recent < span && (live_.size() < enough_globals || confirmed - recent > live_.front().time)) break;
        const auto found = steady_rise(floors, confirmed - recent, fills(floors.back().used) ? 0.5 : 0.3);
        if (found && matters(*found) && goes_on(*found, fills(found->to_bytes), latest, now)) return found;
    }
    return std::nullopt;
}

std::optional<Growth> HeapTrend::unconfirmed_growth(Ns now, const Matters& matters) const {
    std::vector<Floor> floors = floors_.points();
    if (floors.empty() || found_old_garbage_) return std::nullopt;
    level_down(floors);
    const Ns span = floors.back().time - floors.front().time;
    for (const Ns recent : {span, span / 2}) {
        const auto found = steady_rise(floors, floors.back().time - recent);
        if (found && matters(*found) && now - found->during.to <= found->during.length() / 2) return found;
    }
    return std::nullopt;
}

std::optional<Growth> HeapTrend::first_and_last() const {
    std::vector<Floor> floors = floors_.points();
    if (floors.size() < 2) return std::nullopt;
    level_down(floors);
    return Growth{{floors.front().time, floors.back().time}, floors.front().used, floors.back().used};
}

bool HeapTrend::goes_on(const Growth& growth, bool is_nearly_full, const Floor& latest, Ns now) {
    const Ns since = now - growth.during.to;
    if (since <= growth.during.length() / 3) return true;
    if (is_nearly_full) return since <= growth.during.length();
    return static_cast<double>(latest.used - growth.to_bytes) >= growth.per_second() * in_seconds(since) / 3;
}

}  // namespace diagnosis
