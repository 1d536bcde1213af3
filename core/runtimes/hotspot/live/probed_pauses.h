#pragma once

#include "runtimes/hotspot/log/gc_log.h"
#include "runtimes/hotspot/probe/records.h"

namespace gctap::hotspot {

/// Tells GcLog what a unified log would have said of the pauses and stops that the probe has seen in JDK 8.
class ProbedPauses {
public:
    ProbedPauses(GcLog& log, Collector collector) : log_(log), collector_(collector) {}

    /// Each returns false if the record cannot be the probe's.
    bool read(const Edge& edge);
    bool read(const StopFacts& stop);

private:
    void read_pause(const Edge& finish, Interval work);
    void close_cycle(Ns time);

    GcLog& log_;
    Collector collector_;
    std::optional<Ns> pause_began_;
    Ns last_stop_end_{};
    std::int64_t next_cycle_ = 0;
    std::optional<std::int64_t> concurrent_cycle_;
    std::optional<Ns> voided_at_;  ///< the end of the full collection that has cut G1's cycle short
};

}  // namespace gctap::hotspot
