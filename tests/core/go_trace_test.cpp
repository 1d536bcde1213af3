#include <gtest/gtest.h>

#include "runtimes/go/trace_line.h"
#include "system/clock.h"

namespace gctap::go {
namespace {

TEST(GoTrace, GivesTheCpuTimesAndTheGoal) {
    const TraceLine line =
        parse_trace(find_trace("no gc yet gc 7 @0.208s 3%: 0.02+16+0.05 ms clock, 0.08+5.0/15/2.9+0.2 "
                               "ms cpu, 11->12->7 MB, 13 MB goal, 1 MB stacks, 2 MB globals, 4 P"))
            .value_or(TraceLine{});
    EXPECT_EQ(std::tuple(line.assist_cpu, line.background_cpu, line.idle_cpu), std::tuple(5ms, 15ms, 2900us));
    EXPECT_EQ(std::tuple(line.start_bytes, line.end_bytes, line.live_bytes), std::tuple(11 << 20, 12 << 20, 7 << 20));
    EXPECT_EQ(line.goal_bytes, 13 << 20);
    EXPECT_EQ(std::tuple(line.cycle, line.gc_percent, line.processors), std::tuple(7, 3, 4));
}

}  // namespace
}  // namespace gctap::go
