#pragma once

#include <algorithm>

#include "system/clock.h"

namespace gctap {

/// How much gctap spends on each process. No event of a probe depends on it: only how soon plugins get them, and how
/// often the process is read from outside.
struct Effort {
    /// A wake-up call would lengthen the pause that made it, so rings are polled: less often when nothing happens.
    Ns busy_poll = 10ms;
    Ns quiet_poll = 100ms;
    /// Readings from outside are this many times further apart.
    int slowdown = 1;
    /// Past this, events go on without waiting for those that an adapter still expects.
    std::size_t most_waiting_bytes = std::size_t{32} << 20;
    /// Whether each process gets only a FairShare of gctap's time, and its ring is kept out of gctap's memory.
    bool is_shared = false;
};

/// For the many processes of a host, none of which is trusted.
inline constexpr Effort host_effort{250ms, 250ms, 20, std::size_t{2} << 20, true};

/// Keeps the work for one process to a tenth of the time, so that one that floods gctap cannot starve the others.
class FairShare {
public:
    /// Does the work, unless the last was too recent for what it took.
    void run(const auto& work) {
        const Ns began = monotonic_now();
        if (began < next_) return;
        work();
        const Ns ended = monotonic_now();
        // A probe takes a longer silence for a gctap that has been stopped.
        next_ = ended + std::min<Ns>(9 * (ended - began), 1s);
    }

private:
    Ns next_{};
};

}  // namespace gctap
