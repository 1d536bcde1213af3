// A series over time that stays within a number of points, however long it runs.
#pragma once

#include <algorithm>
#include <gctap/events.hpp>
#include <utility>
#include <vector>

namespace analysis {

using namespace gctap;

/// Keeps every point until there are too many, and from then on one for each slice of time, which widens as needed.
/// A Point has a `time`, and an `absorb(later)` that makes it stand for a later point of its slice as well.
template <class Point>
class Thinned {
public:
    explicit Thinned(std::size_t most) : most_(most) {}

    void add(Point point) {
        put(std::move(point));
        while (points_.size() > most_) {
            const Ns even = (points_.back().time - points_.front().time) / static_cast<std::int64_t>(most_);
            slice_ = std::max({2 * slice_, even, Ns(1)});
            for (Point& each : std::exchange(points_, {})) put(std::move(each));
        }
    }

    const std::vector<Point>& points() const { return points_; }

    /// Absent while every point is kept.
    std::optional<Ns> slice() const { return slice_ > Ns{} ? std::optional(slice_) : std::nullopt; }

private:
    void put(Point point) {
        if (slice_ > Ns{} && !points_.empty() && points_.back().time / slice_ >= point.time / slice_) {
            points_.back().absorb(point);
        } else {
            points_.push_back(std::move(point));
        }
    }

    std::size_t most_;
    Ns slice_{};
    std::vector<Point> points_;
};

}  // namespace analysis
