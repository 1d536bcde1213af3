#pragma once

#include "runtimes/hotspot/jfr/chunk.h"

namespace gctap::hotspot::jfr {

/// A chunk's events with their times, which count from the JVM's start.
class TimedEvents {
public:
    /// `start` is the time at which the chunk begins.
    TimedEvents(const Chunk& chunk, Ns start)
        : chunk_(chunk), start_(start), ns_per_tick_(1e9 / static_cast<double>(chunk.header().ticks_per_second)) {}

    const Chunk& chunk() const { return chunk_; }
    Interval span() const { return {start_, start_ + chunk_.header().duration}; }

    /// Calls `take(event, interval)` for each event of one type, in the file's order.
    void for_each(std::string_view type, const auto& take) const {
        chunk_.for_each(type, [&](const Value& event) {
            if (const auto when = interval_of(event)) take(event, *when);
        });
    }

private:
    /// Nothing for an event that begins before its JVM or ends long after its chunk, which is counted as damaged.
    std::optional<Interval> interval_of(const Value& event) const {
        const auto ticks = static_cast<std::uint64_t>(event["startTime"].integer().value_or(0));
        const auto since = static_cast<std::int64_t>(ticks - static_cast<std::uint64_t>(chunk_.header().start_ticks));
        const double from = static_cast<double>(since) * ns_per_tick_;
        // The counters of two processors can differ by a little, and so make a duration negative.
        const auto length = std::max<std::int64_t>(event["duration"].integer().value_or(0), 0);
        const double to = from + static_cast<double>(length) * ns_per_tick_;
        const Ns latest = chunk_.header().duration + std::chrono::hours(1);
        if (from < -static_cast<double>(start_.count()) || to > static_cast<double>(latest.count())) {
            chunk_.count_damaged(event);
            return std::nullopt;
        }
        return Interval{start_ + Ns(static_cast<std::int64_t>(from)), start_ + Ns(static_cast<std::int64_t>(to))};
    }

    const Chunk& chunk_;
    Ns start_;
    double ns_per_tick_;
};

}  // namespace gctap::hotspot::jfr
