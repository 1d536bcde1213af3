#include <nlohmann/json.hpp>

#include "shipped.hpp"

namespace {

using namespace gctap;
using namespace gctap::test;
using nlohmann::json;

struct SummaryPlugin : BothForms {
    SummaryPlugin() : BothForms("summary") {}

    json record() { return records_of<json>(data.finish(), "summary").at(0); }
    static PauseEnd young(Ns end, Ns duration) {
        return PauseEnd(end).duration(duration).kind("young").cause("Full eden");
    }
    void run_briefly(int id, const char* command) {
        feed(ProcessStart().id(id).pid(100 + id).command(command), young(1s, id * 1ms), ProcessEnd(2s));
    }
};

TEST_F(SummaryPlugin, CountsPausesApartFromAllStoppedTime) {
    feed(ProcessStart(1s).id(1).pid(7).runtime("vm").collector("G").unobserved_cycles(2));
    for (int i = 1; i <= 100; ++i) feed(young(1s + i * 1s, i * 1ms).time_to_stop(1ms));
    feed(Stop(102s).duration(30ms), Stall(103s).duration(4ms), CycleEnd(104s).concurrent(true).duration(1s),
         Lost(104s).what(Loss::events).count(3), Lost(104s).what(Loss::lines).count(5), ProcessEnd(105s));
    const json summary = record();
    EXPECT_EQ(summary["pauses"], R"({"count":100,"total_ms":5050,"max_ms":100,"p50_ms":50,"p99_ms":99})"_json);
    EXPECT_EQ(summary["stopped_ms"], 5050 + 100 + 30);
    EXPECT_EQ(summary["duration_ms"], 104'000);
    EXPECT_EQ(summary["runtime"], "vm");
    EXPECT_EQ(summary["collector"], "G");
    EXPECT_EQ(summary["stalls"]["total_ms"], 4);
    EXPECT_EQ(summary["unobserved_cycles"], 2);
    EXPECT_EQ(summary["events_lost"], 3);
    EXPECT_EQ(summary["lines_unparsed"], 5);
    EXPECT_EQ(text.output(), R"(summary: vm, G, pid 7, watched for 104.000s
  Pauses               count    total ms    p50 ms    p99 ms    max ms
    all                  100    5050.000    50.000    99.000   100.000
    young: Full eden     100    5050.000    50.000    99.000   100.000
  Stopped        5180.000 ms, 4.98% of the time: 5050.000 pauses + 30.000 non-GC work + 100.000 reaching stops
  Time to stop   100.000 ms in all, longest 1.000 ms
  Non-GC stops   1, 30.000 ms in all, p99 30.000 ms, longest 30.000 ms
  Stalls         1, 4.000 ms in all, p99 4.000 ms, longest 4.000 ms
  Missed         3 events lost, 5 GC lines not understood
  Unobserved     2 cycles ran before gctap could watch
)");
}

TEST_F(SummaryPlugin, CountsTimeInOverlappingPausesOnce) {
    feed(young(100ms, 10ms).cycle(1), young(105ms, 20ms).cycle(2));
    const json summary = record();
    EXPECT_EQ(summary["pauses"]["total_ms"], 30);
    EXPECT_EQ(summary["stopped_ms"], 20);
}

TEST_F(SummaryPlugin, GivesNoPercentilesWithoutPauses) {
    EXPECT_EQ(record()["pauses"], R"({"count":0,"total_ms":0})"_json);
    EXPECT_THAT(text.finish(), HasSubstr("Pauses         none\n  Stopped        0.000 ms\n"));
}

TEST_F(SummaryPlugin, LeavesPausesOutWhenTheLogHasNone) {
    feed(Unavailable(5s).name("pause_end").reason("no gc tag"));
    const json summary = record();
    EXPECT_FALSE(summary.contains("pauses") || summary.contains("stopped_ms"));
    EXPECT_EQ(records_of<json>(data.output(), "unavailable").at(0)["reason"], "no gc tag");
    EXPECT_THAT(lines_of(text.finish(), "  "), testing::ElementsAre(HasSubstr("pause_end is unavailable: no gc tag")));
}

TEST_F(SummaryPlugin, LeavesStoppedTimeOutWithoutStops) {
    feed(young(1s, 5ms), Unavailable(5s).name("stop").reason("no safepoint tag"));
    const json summary = record();
    EXPECT_EQ(summary["pauses"]["count"], 1);
    EXPECT_FALSE(summary.contains("stopped_ms"));
    EXPECT_THAT(text.finish(), testing::AllOf(HasSubstr("no safepoint tag"), Not(HasSubstr("Stopped"))));
}

TEST_F(SummaryPlugin, TakesTheAllocationRateFromTheRuntime) {
    feed(PauseStart(1s).allocated_bytes(1000), PauseStart(4s).allocated_bytes(7000));
    const json summary = record();
    EXPECT_EQ(summary["allocation_bytes_per_s"], 2000);
    EXPECT_EQ(summary["allocation_estimated"], false);
}

TEST_F(SummaryPlugin, ACountAfterPausesThatHadNoneCoversTheirTimeToo) {
    feed(PauseStart(1s).allocated_bytes(1000), PauseStart(2s), PauseStart(3s), PauseStart(4s).allocated_bytes(3000));
    EXPECT_EQ(record()["allocation_bytes_per_s"], 1000);
}

TEST_F(SummaryPlugin, TheRateCoversTheQuietAfterABurstAndTheBytesAfterTheLastPause) {
    const std::array threads{Thread().id(1).allocated_bytes(7000), Thread().id(2).allocated_bytes(3000)};
    feed(PauseStart(1s).allocated_bytes(8000), Threads(100s).threads(threads));
    const json summary = record();
    EXPECT_EQ(summary["allocated_bytes"], 10'000);
    EXPECT_EQ(summary["allocation_bytes_per_s"], 100);
}

TEST_F(SummaryPlugin, CountsNoBytesFromBeforeItJoined) {
    const auto listing = [&](Ns time, std::int64_t bytes) {
        const std::array threads{Thread().id(1).allocated_bytes(bytes)};
        feed(Threads(time).threads(threads));
    };
    feed(ProcessStart(100s).id(1).joined_late(true));
    listing(100500ms, 9'000'000);
    feed(PauseStart(101s).allocated_bytes(9'000'500), PauseStart(102s).allocated_bytes(1000));
    listing(104500ms, 9'004'000);
    const json summary = record();
    EXPECT_EQ(summary["allocated_bytes"], 4000);
    EXPECT_EQ(summary["allocation_bytes_per_s"], 1000);
}

TEST_F(SummaryPlugin, ThePartsOfStoppedTimeAddUp) {
    feed(young(1s, 10ms).time_to_stop(2ms).time_to_resume(7ms).stopped_from(987ms).stopped(20ms),
         Stop(2s).duration(9ms).time_to_stop(1ms).time_to_resume(3ms));
    const json summary = record();
    EXPECT_EQ(summary["stopped_ms"], 29);
    EXPECT_EQ(summary["stopped_parts"],
              R"({"reaching_ms":3,"pauses_ms":10,"other_stops_ms":5,"resuming_ms":10,"other_ms":1})"_json);
    EXPECT_THAT(
        text.finish(),
        HasSubstr("10.000 pauses + 5.000 non-GC work + 3.000 reaching stops + 10.000 leaving stops + 1.000 other\n"));
}

TEST_F(SummaryPlugin, ShowsPhasesPromotionAndMemoryOutsideTheHeap) {
    const std::array phases{PausePhase().role(PhaseRole::roots).duration(2ms),
                            PausePhase().name("Object Copy").role(PhaseRole::copying).duration(7ms)};
    feed(young(1s, 10ms).phases(phases).promoted_bytes(4096).tenuring_threshold(1).evacuation_failed(true),
         MemoryUse(1s).metadata_bytes(3072).metadata_limit_bytes(4096).pending_finalizers(9),
         OutOfMemory(2s).memory(MemoryKind::metadata).thread("loader").fatal(true));
    EXPECT_EQ(record()["metaspace"], R"({"used_bytes":3072,"max_used_bytes":3072,"limit_bytes":4096})"_json);
    for (const char* line : {"Phases         copying 70%, roots 20%", "Promotion      2.0 KB/s, tenuring threshold 1",
                             "failed in 1 of the pauses", "Metaspace      3.0 KB of 4.0 KB",
                             "Finalizers     9 objects wait", "in thread loader; it was fatal"}) {
        EXPECT_THAT(text.finish(), HasSubstr(line));
    }
}

TEST_F(SummaryPlugin, AWaitThatOutlastsItsPauseIsSaidToBeTheStops) {
    feed(young(1s, 774ms).stopped_from(200ms).cpu_wait(790ms));
    EXPECT_THAT(text.finish(), HasSubstr("Stopped        800.000 ms"));
    EXPECT_THAT(text.finish(), HasSubstr("Stops waited   790.000 ms for a CPU"));
}

TEST_F(SummaryPlugin, NamesALongStopOrStallByItsStartAndTimeOfDay) {
    set("long_stop", 100ms);
    feed(ProcessStart().id(1).pid(7).command("java").title("Shop").wall_clock(16h + 18min).utc_offset_s(3600),
         young(53s, 900ms), Stall(60s).duration(407ms).kind("allocation").thread("worker"));
    EXPECT_THAT(text.output(), HasSubstr("900.000 ms at 52.100s (17:18:52.100), Shop (java), pid 7; young"));
    EXPECT_THAT(
        text.output(),
        HasSubstr("stalled for 407.000 ms at 59.593s (17:18:59.593), Shop (java), pid 7; allocation; thread: worker"));
    const json stop = records_of<json>(data.output(), "long_stop").at(0);
    EXPECT_EQ(stop["started"], "1970-01-01T16:18:52.100Z");
    EXPECT_EQ(stop["time"], "1970-01-01T16:18:53.000Z");
    EXPECT_EQ(record()["title"], "Shop");
}

TEST_F(SummaryPlugin, TakesTheHeapFromCyclesWherePausesLackIt) {
    const auto cycle = [](Ns end, int id) { return CycleEnd(end).cycle(id).concurrent(true).duration(1s); };
    feed(cycle(2s, 1).heap_before_bytes(900).heap_used_bytes(300), young(4s, 1ms).cycle(2).concurrent(true),
         cycle(5s, 2).heap_before_bytes(800).heap_used_bytes(200).heap_committed_bytes(1000));
    const json summary = record();
    EXPECT_EQ(summary["heap_after_gc"], R"({"used_bytes":200,"max_used_bytes":300,"committed_bytes":1000})"_json);
    EXPECT_EQ(summary["allocation_bytes_per_s"], (900 + 800 - 300) / 5);
    EXPECT_EQ(summary["allocation_estimated"], true);
}

TEST_F(SummaryPlugin, KeepsProcessesApart) {
    data.feed(ProcessStart().id(1).pid(9), ProcessStart().id(2).pid(9), young(1s, 2ms));
    data.select(1).feed(young(1s, 7ms));
    const auto records = records_of<json>(data.finish(), "summary");
    EXPECT_EQ(records.at(0)["pauses"]["total_ms"], 7);
    EXPECT_EQ(records.at(1)["pauses"]["total_ms"], 2);
}

TEST_F(SummaryPlugin, HoldsUpToThreeShortRunsUntilTheLastClose) {
    for (int id = 1; id <= 3; ++id) run_briefly(id, "cc");
    EXPECT_EQ(text.rotate(), "");
    EXPECT_EQ(lines_of(text.finish(), "summary: cc, pid").size(), 3);
}

TEST_F(SummaryPlugin, CombinesManyShortRunsInOneBoundedTable) {
    std::vector<std::string> commands(200);
    for (int id = 1; id <= 200; ++id) run_briefly(id, (commands[id - 1] = "tool" + std::to_string(id)).c_str());
    const auto lines = lines_of(text.finish());
    EXPECT_EQ(lines.front(), "summary: 200 short-lived processes");
    EXPECT_LE(lines.size(), 20);
    EXPECT_EQ(lines.back(), "  Worst          tool200, pid 300: stopped for 200.000 ms, 10.00% of its time");
    EXPECT_EQ(records_of<json>(data.finish(), "total").at(0)["stopped_ms"], 20'100);
    EXPECT_EQ(lines.at(lines.size() - 5),
              "        200     200   20100.000   198.000   200.000      300   20100.000  all");
    EXPECT_EQ(records_of<json>(data.finish(), "summary").size(), 200);
}

TEST_F(SummaryPlugin, ReportsEachIntervalAlone) {
    set("interval", 2s);
    feed(young(500ms, 3ms), Tick(1s), Tick(2s), young(3s, 4ms), Tick(4s));
    const auto intervals = records_of<json>(data.output(), "interval");
    ASSERT_EQ(intervals.size(), 2);
    EXPECT_EQ(intervals[1]["stopped_ms"], 4);
    EXPECT_EQ(intervals[1]["duration_ms"], 2000);
    EXPECT_EQ(record()["stopped_ms"], 7);
    EXPECT_THAT(lines_of(text.output()).at(1),
                HasSubstr("interval of 2.000s at 4.000s (00:00:04.000), pid 4242. Pauses: 1, 4.000 ms"));
}

TEST_F(SummaryPlugin, ReportsLongStopsAtOnceAndAtNoCost) {
    set("long_stop", 10ms);
    feed(young(1s, 10ms), young(2s, 1ms).time_to_stop(20ms).last_thread("a\x1b"),
         Stop(3s).duration(11ms).operation("Dump"));
    EXPECT_EQ(text.output(),
              "summary: stopped for 21.000 ms at 1.979s (00:00:01.979), pid 4242; young pause of cycle 0: Full eden; "
              "20.000 ms to stop; last to stop: a\\x1b\n"
              "summary: stopped for 11.000 ms at 2.989s (00:00:02.989), pid 4242; stop not for GC: Dump\n");
    EXPECT_EQ(records_of<json>(data.output(), "long_stop").at(0)["stopped_ms"], 21);
    EXPECT_FALSE(text.wants(Detail::last_thread));
    EXPECT_TRUE(text.tick_periods().empty());
}

TEST_F(SummaryPlugin, StaysFlatUnderEverChangingCauses) {
    expect_flat_memory(data, 10'000,
                       [&](int i) { data.feed(young(i * 1s, 1ms + Ns(i)).cause("cause " + std::to_string(i))); });
    EXPECT_EQ(record()["pauses"]["count"], 20'000);
}

}  // namespace
