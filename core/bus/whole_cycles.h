#pragma once

#include <algorithm>
#include <vector>

#include "events/codec.h"

namespace gctap {

/// Some cycles of one process that have begun and not ended.
class CycleSet {
public:
    bool empty() const { return cycles_.empty(); }
    const std::vector<std::int64_t>& cycles() const { return cycles_; }

    void add(std::int64_t cycle) {
        // A cycle whose end was lost must not stay for ever.
        constexpr std::size_t most_open = 256;
        if (cycles_.size() == most_open) cycles_.erase(cycles_.begin());
        cycles_.push_back(cycle);
    }

    void remove(std::int64_t cycle) { std::erase(cycles_, cycle); }

    /// Keeps the set equal to the open cycles, if it sees every event.
    void follow(const gctap_event& event) {
        if (event.hook == CycleStart::hook) add(event_cast<CycleStart>(event).cycle());
        if (event.hook == CycleEnd::hook) remove(event_cast<CycleEnd>(event).cycle());
    }

    /// Whether the event belongs to one of them.
    bool holds(const gctap_event& event) const {
        if (cycles_.empty()) return false;
        const auto cycle = cycle_of(event);
        return cycle && std::find(cycles_.begin(), cycles_.end(), *cycle) != cycles_.end();
    }

    /// The same, but a cycle's end takes it out of the set.
    bool claims(const gctap_event& event) {
        if (!holds(event)) return false;
        if (event.hook == CycleEnd::hook) follow(event);
        return true;
    }

private:
    std::vector<std::int64_t> cycles_;
};

}  // namespace gctap
