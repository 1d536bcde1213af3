#pragma once

#include <map>

#include "runtimes/hotspot/jfr/names.h"
#include "runtimes/hotspot/jfr/timed_events.h"
#include "runtimes/hotspot/log/publisher.h"

namespace gctap::hotspot::jfr {

/// The safepoints of a recording. Each waits until it is known whether it held a pause.
class Stops {
public:
    void read(const TimedEvents& events);

    /// Says which stop a pause lies in, and who asked for it. `next` is the start of the pause that follows it.
    void place(Pause& pause, std::optional<Ns> next);

    /// The latest time up to `time` that lies in no stop.
    Ns gap_before(Ns time) const;

    /// Publishes those that have ended by `time` and held no pause.
    void publish_until(Ns time, Publisher& publisher, Sink& sink);

private:
    struct Waiting {
        Safepoint safepoint;
        Ns longest_operation = Ns::min();
        std::optional<Ns> shared_until;  ///< its pauses so far account for it up to here
    };

    std::multimap<Ns, Waiting> waiting_;  ///< by their starts
    Ns longest_pause_{};
};

}  // namespace gctap::hotspot::jfr
