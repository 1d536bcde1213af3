#pragma once

#include <utility>

#include "bus/whole_cycles.h"

namespace gctap {

/// Chooses which of one process's events a plugin goes without, so that it sees all of a cycle or none of it.
class Shedder {
public:
    /// Only the events of these hooks count as lost.
    explicit Shedder(std::uint64_t hooks) : hooks_(hooks) {}

    /// The plugin has missed this cycle's start.
    void skip(std::int64_t cycle) { skipped_.add(cycle); }

    /// Whether the event goes on. While the plugin lags, only the cycles that it has begun do, and what comes once.
    bool admits(const gctap_event& event, bool lagging) {
        if (!skipped_.claims(event) && (!lagging || comes_once(event) || begun_.holds(event))) {
            begun_.follow(event);
            return true;
        }
        if (event.hook == CycleStart::hook) skipped_.follow(event);
        if (event.hook == Lost::hook) {
            pending_ += event_cast<Lost>(event).count();
        } else if ((hooks_ >> event.hook & 1U) != 0) {
            ++pending_;
            ++uncounted_;
        }
        return false;
    }

    /// What to tell the plugin before the next event that it gets.
    std::optional<Lost> take_loss(Ns time) {
        if (pending_ == 0) return std::nullopt;
        return Lost(time).what(Loss::events).count(std::exchange(pending_, 0)).where(where);
    }

    /// How many events it has dropped since the last call.
    std::int64_t take_dropped() { return std::exchange(uncounted_, 0); }

    static constexpr const char* where = "this plugin fell behind, or was restarted";

private:
    static bool comes_once(const gctap_event& event) {
        switch (event.hook) {
            case ProcessStart::hook:
            case ProcessEnd::hook:
            case Unavailable::hook: return true;
            case Threads::hook: return event_cast<Threads>(event).at() == Moment::exit;
            case HeapRegions::hook: return event_cast<HeapRegions>(event).at() == Moment::exit;
            case AllocContexts::hook: return event_cast<AllocContexts>(event).at() == Moment::exit;
            case CpuSample::hook: return event_cast<CpuSample>(event).at() == Moment::exit;
            default: return false;
        }
    }

    std::uint64_t hooks_;
    CycleSet begun_;
    CycleSet skipped_;
    std::int64_t pending_ = 0;
    std::int64_t uncounted_ = 0;
};

}  // namespace gctap
