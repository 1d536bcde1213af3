#pragma once

#include <gctap/events.hpp>

namespace gctap::go {

/// The line that GODEBUG=gctrace=1 prints after each cycle, from Go 1.6 on:
///
///     gc 7 @0.208s 3%: 0.02+16+0.05 ms clock, 0.08+5.0/15/2.9+0.2 ms cpu, 11->12->7 MB, 12 MB goal, 4 P (forced)
struct TraceLine {
    std::int64_t cycle = 0;
    Ns start{};
    std::int64_t gc_percent = 0;  ///< of all processors' time since the program began

    Ns sweep_termination{};
    Ns marking{};
    Ns mark_termination{};

    Ns assist_cpu{};
    Ns background_cpu{};
    Ns idle_cpu{};

    std::int64_t start_bytes = 0;
    std::int64_t end_bytes = 0;
    std::int64_t live_bytes = 0;
    std::optional<std::int64_t> goal_bytes;
    std::optional<std::int64_t> root_bytes;  ///< in stacks and globals, from Go 1.18
    std::int64_t processors = 0;
    bool forced = false;
};

/// The line from its "gc 7 @0.208s" on, before which the program's own text may stand. Empty if it has none.
std::string_view find_trace(std::string_view line);

/// Takes what find_trace() found. Absent if the rest is not whole, as when the program's output has cut into it.
std::optional<TraceLine> parse_trace(std::string_view text);

}  // namespace gctap::go
