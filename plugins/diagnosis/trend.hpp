// Tells an amount that keeps rising from one that warms up, or comes and goes.
#pragma once

#include "shares.hpp"

namespace diagnosis {

/// The least that an amount was around some time.
struct Floor {
    Ns time;
    std::int64_t used;

    void absorb(const Floor& later) { used = std::min(used, later.used); }
};

struct Growth {
    Interval during;
    std::int64_t from_bytes = 0;
    std::int64_t to_bytes = 0;

    std::int64_t bytes() const { return to_bytes - from_bytes; }
    double per_second() const { return static_cast<double>(bytes()) / in_seconds(during.length()); }
};

/// Lowers each to the least that came after it, since what was freed later was never growth.
void level_down(std::vector<Floor>& floors);

/// The rise of such floors from this time on, if it is spread over that time, and the last tenth of it took no more
/// than `most_tail` of the time.
std::optional<Growth> steady_rise(std::span<const Floor> floors, Ns from, double most_tail = 0.3);

}  // namespace diagnosis
