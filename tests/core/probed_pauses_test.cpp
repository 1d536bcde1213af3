#include "runtimes/hotspot/live/probed_pauses.h"

#include <gmock/gmock.h>

#include "runtimes/hotspot/log/publisher.h"

namespace gctap::hotspot {
namespace {

struct PauseCycles : Sink {
    void take(const gctap_event& event) override {
        if (event.hook == PauseEnd::hook) numbers.push_back(event_cast<PauseEnd>(event).cycle());
    }

    std::vector<std::int64_t> numbers;
};

TEST(ProbedPauses, ARemarkAfterTwoFullCollectionsIsOfTheCycleThatTheyVoided) {
    PauseCycles cycles;
    Publisher publisher(cycles);
    GcLog log(publisher, Collector::g1);
    ProbedPauses pauses(log, Collector::g1);
    std::int64_t now = 0;
    for (const PauseKind kind : {PauseKind::young, PauseKind::full, PauseKind::full, PauseKind::remark}) {
        pauses.read(Edge{now += 1'000'000});
        Edge finish{now += 1'000'000, 1};
        finish.facts.kind = kind;
        finish.facts.starts_marking = kind == PauseKind::young ? 1 : 0;
        pauses.read(finish);
    }
    log.flush();
    log.finish(Ns(now));
    EXPECT_THAT(cycles.numbers, testing::ElementsAre(0, 2, 3, 1));
}

}  // namespace
}  // namespace gctap::hotspot
