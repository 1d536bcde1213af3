#pragma once

#include <algorithm>
#include <cstdint>

#include "system/clock.h"

namespace gctap {

/// Chooses the events whose listeners are timed. Reading the clock costs more than a light listener does, so one event
/// stands for a stride of them, which is long enough to keep the clock to a fiftieth of the time. With heavy listeners
/// the stride is one.
class TimingStride {
public:
    /// Counts an event, and returns whether it is to be timed.
    bool count() { return --untimed_ <= 0; }
    bool due() const { return untimed_ <= 0; }

    /// How many events the one that is being timed stands for.
    std::int64_t length() const { return length_; }

    /// Starts the next stride, after an event that took `elapsed`, with this many readings of the clock.
    void restart(Ns elapsed, std::int64_t readings) {
        constexpr Ns cost_of_reading = 40ns;
        constexpr std::int64_t work_per_clock_time = 50;
        const Ns clock_time = cost_of_reading * std::max<std::int64_t>(1, readings);
        const Ns work = std::max(elapsed - clock_time, clock_time / 10);
        length_ = untimed_ = 1 + work_per_clock_time * clock_time / work;
    }

private:
    std::int64_t untimed_ = 0;
    std::int64_t length_ = 1;
};

}  // namespace gctap
