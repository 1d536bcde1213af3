#pragma once

#include <ctime>
#include <gctap/events.hpp>
#include <utility>

namespace gctap {

using namespace std::chrono_literals;

inline std::optional<Ns> read_clock(clockid_t clock) {
    timespec time{};
    if (clock_gettime(clock, &time) != 0) return std::nullopt;
    return std::chrono::seconds(time.tv_sec) + Ns(time.tv_nsec);
}

/// The clock that probes and HotSpot's log use too.
inline Ns monotonic_now() { return read_clock(CLOCK_MONOTONIC).value_or(Ns{}); }

inline std::int64_t utc_offset_now() {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    localtime_r(&now, &local);
    return local.tm_gmtoff;
}

}  // namespace gctap
