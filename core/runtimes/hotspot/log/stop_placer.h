#pragma once

#include <span>

#include "runtimes/hotspot/log/collection.h"

namespace gctap::hotspot {

/// Most logs stamp their lines to the millisecond, and give durations far more finely. Taken at their stamps, stops
/// would overlap, although one thread runs them in turn. This moves each to where it can have been.
class StopPlacer {
public:
    /// Places a stop, and the pauses that it held inside it.
    void place(Safepoint& safepoint, std::span<Pause* const> held);

    /// Places a pause whose safepoint is not in the log.
    void place(Pause& pause);

    /// Events go out in time order, so whatever is placed from now on must not end before this one.
    void follow(Ns published) { published_ = std::max(published_, published); }

    /// The end of the last thing that was placed.
    Ns end() const { return end_; }

private:
    Ns end_{};
    Ns published_{};
    std::optional<Ns> safepoint_end_;
};

}  // namespace gctap::hotspot
