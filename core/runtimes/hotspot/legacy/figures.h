// The figures in a log of JDK 8 or earlier. Some locales write decimal commas.
#pragma once

#include "runtimes/hotspot/legacy/records.h"

namespace gctap::hotspot::legacy {

/// The stamp with which `text` ends. Its parts are absent where another thread's text has cut into them.
Stamp stamp_ending(std::string_view text, DateReader& dates);

/// Takes ", 0.0106548 secs" off the end.
std::optional<Ns> take_seconds(std::string_view& text);

/// The first "8678K->1081K(9792K)" or "7168.0K(32.0M)->6664.5K(32.0M)" in the text.
Occupancy first_change(std::string_view text);

/// The "18533K(31680K)" with which the text ends, as an occupancy that did not change.
Occupancy level_ending(std::string_view text);

/// Reads " user=0.02 sys=0.00, real=0.01 secs".
CpuTimes cpu_times(std::string_view text);

struct WorkerTimes {
    Ns mean{};
    Ns sum{};
};

/// Reads what follows the name of a phase of G1: ": 0.7 ms", " (ms): Min: 1.2, Avg: 1.3, ..., Sum: 2.5", or, as early
/// updates of JDK 7 write it, " (ms):  1.2  1.4".
std::optional<WorkerTimes> worker_times(std::string_view text);

}  // namespace gctap::hotspot::legacy
