// The kinds of generational Shenandoah's cycles that a short run cannot be relied on to provoke.
#include <gmock/gmock.h>

#include "runtimes/hotspot/log/gc_log.h"
#include "system/clock.h"

namespace gctap::hotspot {
namespace {

using testing::ElementsAre;

std::vector<std::string> cycles_of(std::initializer_list<const char*> messages) {
    struct Ends : Sink {
        void take(const gctap_event& event) override {
            if (event.hook != CycleEnd::hook) return;
            const auto& end = event_cast<CycleEnd>(event);
            seen.push_back(std::to_string(end.cycle()) + " " + std::string(end.title()) + ", " +
                           std::string(gctap::name_of(end.outcome())));
        }
        std::vector<std::string> seen;
    } ends;
    Publisher publisher(ends);
    GcLog log(publisher, Collector::generational_shenandoah);
    Ns time = 1s;
    for (const char* message : messages) log.read({time += 10ms, 1, message});
    log.finish(time);
    return ends.seen;
}

TEST(Shenandoah, OldMarkingComesInIncrementsBetweenYoungCycles) {
    EXPECT_THAT(cycles_of({
                    "GC(1) Concurrent reset (Young) 0.1ms",
                    "GC(1) At end of Concurrent Bootstrap GC: GCU: 1.0%, MU: 2.0% during period of 0.1s",
                    "GC(1) Concurrent marking (Old) 5.0ms",
                    "GC(2) Concurrent reset (Young) 0.1ms",
                    "GC(2) At end of Concurrent Young GC: GCU: 1.0%, MU: 2.0% during period of 0.1s",
                    "GC(3) Concurrent marking (Old) 5.0ms",
                    "GC(3) At end of OLD marking increment: GCU: 1.0%, MU: 2.0% for duration 0.1s",
                    "GC(4) Concurrent marking (Old) 5.0ms",
                    "GC(4) Pause Final Mark (Old) 0.1ms",
                    "GC(4) Concurrent cleanup (Old) 5M->5M(9M) 0.1ms",
                    "GC(4) At end of last OLD marking increment: GCU: 1.0%, MU: 2.0% for duration 0.1s",
                    "GC(5) Concurrent reset (Young) 0.1ms",
                    "GC(5) At end of Mixed Concurrent GC: GCU: 1.0%, MU: 2.0% during period of 0.1s",
                }),
                ElementsAre("1 Concurrent Bootstrap GC, complete", "1 OLD marking increment, increment",
                            "2 Concurrent Young GC, complete", "3 OLD marking increment, increment",
                            "4 OLD marking increment, last_increment", "5 Mixed Concurrent GC, complete"));
}

TEST(Shenandoah, ADegeneratedCycleTakesOverAndOneThatBecameFullIsFull) {
    EXPECT_THAT(cycles_of({
                    "GC(1) Concurrent reset (Young) 0.1ms",
                    "GC(1) At end of Interrupted Concurrent Bootstrap GC: Young generation used: 1K",
                    "GC(2) At end of Degenerated Bootstrap Old GC: GCU: 1.0%, MU: 2.0% during period of 0.1s",
                    "GC(2) Pause Degenerated GC (Young) (Mark) 9M->5M(9M) 3.0ms",
                    "GC(2) At end of Degenerated Young GC: Young generation used: 1K",
                    "GC(3) Degenerated GC upgrading to Full GC",
                    "GC(3) At end of Full GC: GCU: 1.0%, MU: 2.0% during period of 0.1s",
                    "GC(3) Pause Degenerated GC (Young) (Outside of Cycle) 9M->5M(9M) 3.0ms",
                    "GC(4) Pause Degenerated GC (Young) (Outside of Cycle) 9M->5M(9M) 3.0ms",
                }),
                ElementsAre("1 Concurrent Young GC, abandoned", "2 Degenerated Bootstrap Old GC, complete",
                            "3 Full GC, complete", "4 Degenerated Young GC, complete"));
}

}  // namespace
}  // namespace gctap::hotspot
