// The figures that runs are compared by.
#pragma once

#include <array>

#include "compare/statistics.h"

namespace gctap::compare {

enum class Kind {
    rate,     ///< of several processes, the mean over their time
    level,    ///< of several processes, the worst
    extreme,  ///< likewise, and one event decides it, so that a longer run tends to have a worse one
};

struct Figure {
    std::string_view name;  ///< ends in its unit
    std::string_view label;
    Kind kind;
    double least_difference;
    double least_ratio = 1.2;
    bool primary = false;  ///< primary figures get half of the risk of a wrong verdict, and the others share the rest

    /// Utilisation is judged by the share that the program did not get.
    double cost(double value) const { return is_utilisation() ? 100 - value : value; }
    bool is_utilisation() const { return name.starts_with("mmu_"); }
};

inline constexpr double megabyte = 1 << 20;

inline constexpr std::array figures{
    Figure{"elapsed_ms", "Elapsed time", Kind::level, 100, 1.05, true},
    Figure{"cpu_ms", "CPU time", Kind::level, 100, 1.05},
    Figure{"max_resident_bytes", "Peak memory", Kind::level, 4 * megabyte, 1.1},
    Figure{"stopped_percent", "Stopped", Kind::rate, 0.05, 1.2, true},
    Figure{"paused_percent", "Paused", Kind::rate, 0.05, 1.2, true},
    Figure{"pause_p50_ms", "Pause p50", Kind::level, 0.5},
    Figure{"pause_p99_ms", "Pause p99", Kind::extreme, 1},
    Figure{"pause_max_ms", "Longest pause", Kind::extreme, 1},
    Figure{"stall_percent", "Stalled", Kind::rate, 0.05},
    Figure{"mmu_100ms_percent", "MMU, 100 ms", Kind::extreme, 2},
    Figure{"mmu_1s_percent", "MMU, 1 s", Kind::extreme, 1},
    Figure{"gcu_percent", "GC's CPU", Kind::rate, 0.2},
    Figure{"allocation_bytes_per_s", "Allocation", Kind::rate, megabyte},
    Figure{"heap_after_gc_bytes", "Heap after GC", Kind::level, megabyte},
};

}  // namespace gctap::compare
