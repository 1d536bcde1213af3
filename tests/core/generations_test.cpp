// The sizes of the generations after a concurrent cycle, which no shipped plugin prints on their own.
#include <gmock/gmock.h>

#include "runtimes/hotspot/log/gc_log.h"
#include "system/clock.h"

namespace gctap::hotspot {
namespace {

using testing::ElementsAre;

std::vector<std::string> spaces_after(Collector collector, std::initializer_list<const char*> messages) {
    struct Ends : Sink {
        void take(const gctap_event& event) override {
            if (event.hook != CycleEnd::hook) return;
            for (const Space& space : event_cast<CycleEnd>(event).spaces()) {
                seen.push_back(std::string(space.name()) + " " + std::to_string(space.used_bytes().value_or(0) >> 20));
            }
        }
        std::vector<std::string> seen;
    } ends;
    Publisher publisher(ends);
    GcLog log(publisher, collector);
    Ns time = 1s;
    for (const char* message : messages) log.read({time += 10ms, 1, message});
    return ends.seen;
}

TEST(Generations, ZgcsOtherGenerationIsTheRestOfTheHeap) {
    EXPECT_THAT(spaces_after(Collector::generational_z,
                             {
                                 "GC(1) Major Collection (Warmup)",
                                 "GC(2) Minor Collection (Allocation Rate)",
                                 "GC(1) O: Heap Statistics:",
                                 "GC(2) y: Heap Statistics:",
                                 "GC(1) O:      Used:  16M (16%)  28M (28%)  42M (42%)  48M (48%)  50M (50%)  9M (9%)",
                                 "GC(2) y:      Used:  16M (16%)  20M (20%)  20M (20%)  22M (22%)  24M (24%)  9M (9%)",
                                 "GC(2) y: Young Generation Statistics:",
                                 "GC(1) O: Old Generation Statistics:",
                                 "GC(2) y:      Used:  16M (16%)  20M (20%)  18M (18%)  15M (15%)",
                                 "GC(1) O:      Used:   0M (0%)    6M (6%)    6M (6%)    5M (5%)",
                                 "GC(2) y: Allocated:      -       4M (4%)    4M (4%)   14M (14%)",
                                 "GC(1) O: Allocated:      -       6M (6%)    6M (6%)    6M (6%)",
                                 "GC(2) Minor Collection (Allocation Rate) 16M(16%)->22M(22%) 0.1s",
                                 "GC(1) Major Collection (Warmup) 16M(16%)->48M(48%) 0.1s",
                             }),
                ElementsAre("young 15", "old 7", "young 43", "old 5"));
}

TEST(Generations, ShenandoahsFollowTheLineThatEndsTheCycle) {
    EXPECT_THAT(spaces_after(Collector::generational_shenandoah,
                             {
                                 "GC(1) Concurrent reset (Young) 0.1ms",
                                 "GC(1) At end of Concurrent Young GC: GCU: 1.0%, MU: 2.0% during period of 0.1s",
                                 "GC(1) At end of Concurrent Young GC: Young generation used: 3072K, used regions: 9M",
                                 "GC(1) At end of Concurrent Young GC: Old generation used: 7M, used regions: 9M",
                             }),
                ElementsAre("young 3", "old 7"));
}

}  // namespace
}  // namespace gctap::hotspot
