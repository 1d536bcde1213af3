#include "runtimes/hotspot/live/live_publisher.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "system/clock.h"

namespace gctap::hotspot {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string figure(std::optional<std::int64_t> value) { return value ? std::to_string(*value) : "?"; }

/// Joins the pauses of a made-up log to made-up readings of the probe. Times are in nanoseconds.
class LivePublishing : public testing::Test, protected Sink {
protected:
    LivePublishing() { demand_.add<HeapRegions>(); }

    LivePublisher publisher_for(Collector collector, bool has_log = true) {
        return {*this, demand_, threads_, 0, {collector, has_log}};
    }

    /// The heap is one old region with this many bytes in it.
    static Snapshot edge(std::int64_t time, bool is_finish, std::int64_t used) {
        Snapshot snapshot{{time, is_finish}};
        snapshot.edge.spaces[old_space] = {used, 4096};
        const RegionsHeader header{time, 0, 0, 4096};
        const RegionRun run{static_cast<std::uint32_t>(used / 8), 1, static_cast<std::uint32_t>(RegionKind::old)};
        snapshot.regions.append(reinterpret_cast<const char*>(&header), sizeof header);
        snapshot.regions.append(reinterpret_cast<const char*>(&run), sizeof run);
        return snapshot;
    }

    static void add_jvmti_pause(LivePublisher& publisher, Interval span, std::int64_t before, std::int64_t after) {
        publisher.add(edge(span.from.count(), false, before));
        publisher.add(edge(span.to.count(), true, after));
    }

    static Pause logged(std::int64_t id, const char* kind, Interval work) {
        Pause pause{{id, Scope::global, kind}, true};
        pause.kind = kind;
        pause.work = work;
        return pause;
    }

    void take(const gctap_event& event) override {
        if (event.hook == PauseEnd::hook) {
            const auto& end = event_cast<PauseEnd>(event);
            seen_.push_back(fmt::format("{} {} {}ns {}->{}", end.cycle(), end.kind(), end.duration().count(),
                                        figure(end.heap_before_bytes()), figure(end.heap_used_bytes())));
        } else if (event.hook == HeapRegions::hook) {
            const auto& heap = event_cast<HeapRegions>(event);
            seen_.push_back(
                fmt::format("regions at {} {}", name_of(heap.at()), figure(heap.regions()[0].used_bytes())));
        } else if (event.hook == Lost::hook || event.hook == Stop::hook) {
            seen_.emplace_back(event.hook == Lost::hook ? "lost" : "stop");
        }
    }

    Demand demand_;
    ThreadTable threads_;
    std::vector<std::string> seen_;
};

TEST_F(LivePublishing, APauseHasTheLogsDurationAndTheProbesHeap) {
    LivePublisher publisher = publisher_for(Collector::g1);
    add_jvmti_pause(publisher, {100ns, 200ns}, 800, 80);
    EXPECT_EQ(publisher.earliest_pending(), 100ns);
    Pause pause = logged(3, "full", {110ns, 190ns});
    publisher.pause(pause);
    EXPECT_THAT(seen_, ElementsAre("regions at start 800", "3 full 80ns 800->80", "regions at end 80"));
    EXPECT_EQ(publisher.earliest_pending(), std::nullopt);
}

TEST_F(LivePublishing, TheHeapBetweenTwoPausesOfOneStopIsUnknown) {
    LivePublisher publisher = publisher_for(Collector::parallel);
    add_jvmti_pause(publisher, {100ns, 300ns}, 800, 80);
    Pause young = logged(0, "young", {110ns, 150ns});
    Pause full = logged(1, "full", {160ns, 290ns});
    young.next_in_safepoint = full.work.from;
    publisher.pause(young);
    publisher.pause(full);
    EXPECT_THAT(seen_,
                ElementsAre("regions at start 800", "0 young 40ns 800->?", "1 full 130ns ?->80", "regions at end 80"));
}

TEST_F(LivePublishing, APauseWhoseReadingsWereLostDoesNotGetAnEarlierOnes) {
    LivePublisher publisher = publisher_for(Collector::g1);
    add_jvmti_pause(publisher, {100ns, 200ns}, 800, 80);
    Pause first = logged(0, "full", {110ns, 190ns});
    publisher.pause(first);
    seen_.clear();
    Pause second = logged(1, "full", {510ns, 590ns});
    publisher.pause(second);
    EXPECT_THAT(seen_, ElementsAre("1 full 80ns ?->?"));
}

TEST_F(LivePublishing, APauseThatTheLogMissedIsPublishedOnceWithTheLoss) {
    LivePublisher publisher = publisher_for(Collector::g1);
    Snapshot finish = edge(200, true, 80);
    finish.edge.collections[0] = 1;
    publisher.add(edge(100, false, 800));
    publisher.add(finish);
    publisher.publish_unlogged_until(199ns);
    EXPECT_THAT(seen_, IsEmpty());
    publisher.publish_unlogged_until(200ns);
    Pause late = logged(0, "young", {110ns, 190ns});
    publisher.pause(late);
    EXPECT_THAT(seen_, ElementsAre("lost", "regions at start 800", "0 young 100ns 800->80", "regions at end 80"));
}

TEST_F(LivePublishing, ReadingsThatComeAfterTheirPausesLinesAreNoSecondPause) {
    LivePublisher publisher = publisher_for(Collector::g1);
    Pause pause = logged(0, "full", {110ns, 190ns});
    Safepoint safepoint{"G1CollectFull", {90ns, 210ns}};
    publisher.pause(pause);
    publisher.safepoint(safepoint, true);
    add_jvmti_pause(publisher, {100ns, 200ns}, 800, 80);
    publisher.publish_unlogged_until(1s);
    EXPECT_THAT(seen_, ElementsAre("0 full 80ns ?->?"));
}

TEST_F(LivePublishing, AnOperationThatDidNotCollectIsAStopAndNoPause) {
    LivePublisher publisher = publisher_for(Collector::g1);
    add_jvmti_pause(publisher, {100ns, 200ns}, 800, 800);
    Safepoint safepoint{"G1CollectForAllocation", {90ns, 210ns}};
    publisher.safepoint(safepoint, false);
    publisher.publish_unlogged_until(1s);
    EXPECT_THAT(seen_, ElementsAre("stop"));
}

TEST_F(LivePublishing, AStartWithoutItsFinishIsNoPause) {
    LivePublisher publisher = publisher_for(Collector::serial, false);
    publisher.add(edge(50, false, 1600));
    add_jvmti_pause(publisher, {100ns, 200ns}, 800, 80);
    publisher.publish_unlogged_until(1s);
    EXPECT_THAT(seen_, ElementsAre("regions at start 800", "0  100ns 800->80", "regions at end 80"));
}

}  // namespace
}  // namespace gctap::hotspot
