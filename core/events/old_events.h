// Recordings and sources of SDK 1.1 and earlier say in words what typed fields say now.
#pragma once

#include <gctap/events.hpp>

namespace gctap {

/// Fills those fields in, for the events of one process.
class OldEvents {
public:
    /// The event must be one that a Decoder made, so that it has room for every field.
    void upgrade(gctap_event& event);

private:
    void note(const Custom& figures);

    /// From a custom event, for the end of the cycle that follows it.
    std::optional<std::int64_t> heap_goal_bytes_;
    std::optional<Ns> background_cpu_;
};

}  // namespace gctap
