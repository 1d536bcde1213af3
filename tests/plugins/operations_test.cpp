// The plugins that gate a build and feed a monitor: budget and prometheus.
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "shipped.hpp"

namespace {

using namespace gctap;
using namespace gctap::test;
using nlohmann::json;

struct BudgetPlugin : BothForms {
    BudgetPlugin() : BothForms("budget") {}

    std::map<std::string, json> limits() {
        std::map<std::string, json> all;
        for (const json& record : records_of<json>(data.finish(), "limit")) all[record["limit"]] = record;
        return all;
    }

    /// Pauses of 1 to 100 ms, a second apart; GC uses a tenth of two processors; 1 MB is allocated each second.
    void run_for_100s() {
        feed(CpuSample(0s));
        for (int i = 1; i <= 100; ++i) {
            feed(PauseStart(i * 1s).allocated_bytes(1 << 20), PauseEnd(i * 1s + i * 1ms).duration(i * 1ms));
        }
        feed(Stop(101s).duration(150ms), PauseStart(102s).allocated_bytes(2 << 20), CpuSample(102s).gc_cpu(20400ms),
             ProcessEnd(102s));
    }
};

TEST_F(BudgetPlugin, AFigureAtItsLimitPasses) {
    set("max_pause", 100ms);
    set("p99_pause", 99ms);
    set("max_stop", 150ms);
    set("mmu_window", 500ms);
    set("max_gcu", 10.0);
    set("max_allocation_rate", Bytes{1 << 20});
    set("min_mmu", 70.0);
    run_for_100s();
    EXPECT_EQ(text.finish(), R"(budget: test, test, pid 4242
  ok        max_pause           100.000 ms at 100.000s (00:01:40.000); the limit is 100.000 ms
  ok        p99_pause           99.000 ms; the limit is 99.000 ms
  ok        max_stop            150.000 ms at 100.850s (00:01:40.850); the limit is 150.000 ms
  ok        min_mmu             70.00% of 500ms at 100.500s (00:01:40.500); the limit is 70.00%
  ok        max_gcu             10.00%; the limit is 10.00%
  ok        max_allocation_rate 1.0 MB/s; the limit is 1.0 MB/s
)");
    EXPECT_FALSE(text.failed_run());
}

TEST_F(BudgetPlugin, AFigurePastItsLimitFailsTheRun) {
    set("max_pause", 99ms);
    set("p99_pause", 98ms);
    set("max_stop", 149ms);
    set("min_mmu", 70.1);
    set("mmu_window", 500ms);
    set("max_gcu", 9.9);
    set("max_allocation_rate", Bytes{1000 << 10});
    run_for_100s();
    const auto all = limits();
    ASSERT_EQ(all.size(), 6U);
    for (const auto& [name, limit] : all) EXPECT_EQ(limit["verdict"], "breach") << name;
    EXPECT_EQ(all.at("max_pause")["measured_ms"], 100);
    EXPECT_EQ(all.at("min_mmu")["measured_percent"], 70);
    EXPECT_TRUE(data.failed_run());
    EXPECT_THAT(data.log().at(0), HasSubstr("pid 4242 failed max_pause, p99_pause, max_stop, min_mmu, max_gcu"));
}

TEST_F(BudgetPlugin, StoppedTimeCountsPausesAndOtherStops) {
    set("max_stopped_percent", 5.0);
    run_for_100s();
    const auto limit = limits().at("max_stopped_percent");
    EXPECT_NEAR(limit["measured_percent"], 100.0 * (5050 + 150) / 102'000, 0.001);
    EXPECT_EQ(limit["verdict"], "breach");
    EXPECT_TRUE(data.failed_run());
}

TEST_F(BudgetPlugin, LeavesOutTheWarmUp) {
    set("max_pause", 10ms);
    set("max_allocation_rate", Bytes{100});
    set("warm_up", 5s);
    feed(PauseEnd(1s).duration(900ms), PauseStart(6s).allocated_bytes(1 << 30), PauseStart(8s).allocated_bytes(200),
         PauseEnd(8s + 9ms).duration(9ms), PauseStart(9s).allocated_bytes(100));
    EXPECT_EQ(limits()["max_allocation_rate"]["measured_bytes_per_s"], 100);
    EXPECT_FALSE(data.failed_run());
}

TEST_F(BudgetPlugin, ALimitThatTheRuntimeCannotMeasureFailsUnlessExcused) {
    set("max_gcu", 50.0);
    text.set("unavailable", "pass");
    feed(Unavailable().name("cpu_sample").reason("a log has no CPU time"));
    const json limit = limits()["max_gcu"];
    EXPECT_EQ(limit["verdict"], "unchecked");
    EXPECT_FALSE(limit.contains("measured_percent"));
    EXPECT_TRUE(data.failed_run());
    EXPECT_THAT(text.finish(), HasSubstr("a log has no CPU time"));
    EXPECT_FALSE(text.failed_run());
}

TEST_F(BudgetPlugin, LostEventsLeaveALimitUncheckedUnlessItIsBroken) {
    set("max_pause", 100ms);
    set("max_stall", 1ms);
    feed(PauseEnd(1s).duration(13ms), Stall(2s).duration(2ms), Lost(3s).what(Loss::events).count(234467));
    auto all = limits();
    EXPECT_EQ(all["max_pause"]["verdict"], "unchecked");
    EXPECT_EQ(all["max_stall"]["verdict"], "breach");
    EXPECT_THAT(text.finish(), HasSubstr("234467 events or lines were missed"));
    EXPECT_THAT(text.log(), testing::ElementsAre(testing::EndsWith("failed max_pause, max_stall")));
}

TEST_F(BudgetPlugin, LostEventsCanBeExcusedAndLostSamplesNeedNotBe) {
    set("max_pause", 100ms);
    text.set("unavailable", "pass").feed(Lost(1s).what(Loss::events).count(9)).finish();
    data.feed(Lost(1s).what(Loss::events).count(9).where("allocation samples")).finish();
    EXPECT_FALSE(text.failed_run());
    EXPECT_FALSE(data.failed_run());
}

TEST_F(BudgetPlugin, FailsIfNoLimitIsSet) {
    text.feed(PauseEnd(1s).duration(1ms)).finish();
    EXPECT_TRUE(text.failed_run());
    EXPECT_THAT(text.log(), testing::Contains(HasSubstr("no limit is set")));
}

TEST(Budget, HeapGrowthCountsTheLastCycleOnceItsGarbageIsFreed) {
    const auto growth = [](const char* collector, const std::vector<std::pair<bool, std::int64_t>>& later) {
        TestHost host(shipped("budget"), GCTAP_FORMAT_JSON);
        host.set("max_heap_growth", Bytes{100}).feed(ProcessStart().id(1).collector(collector));
        Ns now{};
        for (const std::int64_t used : {8, 22, 62, 168})
            host.feed(CycleEnd(now += 1s).scope(Scope::global).concurrent(true).heap_used_bytes(used));
        for (const auto& [is_mixed, used] : later)
            host.feed(CycleEnd(now += 1s).scope(Scope::local).mixed(is_mixed).heap_used_bytes(used));
        return records_of<json>(host.finish(), "limit").at(0).value("measured_bytes", 0);
    };
    constexpr bool young = false;
    constexpr bool mixed = true;
    EXPECT_EQ(growth("V8", {}), 168 - 8);
    EXPECT_EQ(growth("G1", {{young, 170}, {mixed, 150}, {young, 155}}), 150 - 8);
    EXPECT_EQ(growth("G1", {{young, 170}}), 62 - 8);
}

TEST_F(BudgetPlugin, HundredsOfShortProcessesShowOnlyTheirBreaches) {
    set("max_pause", 10ms);
    set("min_mmu", 50.0);
    for (int id = 1; id <= 300; ++id) {
        feed(ProcessStart().id(id).pid(id), PauseEnd(50ms).duration(id == 200 ? 11ms : 1ms), ProcessEnd(60ms));
    }
    EXPECT_THAT(lines_of(text.finish(), "budget"),
                testing::ElementsAre("budget: pid 1", "budget: pid 2", "budget: pid 3", "budget: pid 200",
                                     "budget: 296 more processes broke no limit"));
    EXPECT_THAT(text.log(), testing::ElementsAre("pid 200 failed max_pause"));
}

TEST_F(BudgetPlugin, MeasuresStallsPhasesAndMemory) {
    set("max_stall", 400ms);
    set("max_stall_percent", 1.0);
    set("max_phase", 1ms);
    set("phase", "references");
    for (const char* size :
         {"max_heap_after_gc", "max_heap_growth", "max_promotion_rate", "max_metaspace", "max_direct_memory"}) {
        set(size, Bytes{1});
    }
    for (const char* count : {"max_full_collections", "max_evacuation_failures", "max_pending_finalizers"})
        set(count, 0);
    const auto global = [](Ns time, std::int64_t used) {
        return CycleEnd(time).cycle(time / 1s).scope(Scope::global).heap_used_bytes(used);
    };
    const std::vector phases{PausePhase().role(PhaseRole::references).duration(3ms),
                             PausePhase().role(PhaseRole::copying).duration(9ms),
                             PausePhase().role(PhaseRole::references).duration(4ms)};
    feed(Stall(1s).kind("critical section").duration(407ms), Stall(1s).duration(93ms),
         PauseEnd(2s).duration(20ms).phases(phases).promoted_bytes(5000).evacuation_failed(true), global(3s, 100),
         MemoryUse(3s).metadata_bytes(11).direct_bytes(22).pending_finalizers(33), MemoryUse(4s).metadata_bytes(5),
         // Marking finds garbage, and the collection that follows frees it.
         global(5s, 900).concurrent(true), CycleEnd(6s).cycle(6).scope(Scope::local).heap_used_bytes(150),
         global(7s, 170), ProcessEnd(10s));
    std::map<std::string, double> measured;
    for (const auto& [name, limit] : limits()) {
        EXPECT_EQ(limit["verdict"], "breach") << name;
        for (const auto& [key, value] : limit.items()) {
            if (key.starts_with("measured_")) measured[name] = value;
        }
    }
    EXPECT_EQ(measured, (std::map<std::string, double>{{"max_stall", 407},
                                                       {"max_stall_percent", 5},
                                                       {"max_phase", 7},
                                                       {"max_heap_after_gc", 900},
                                                       {"max_heap_growth", 70},
                                                       {"max_promotion_rate", 500},
                                                       {"max_metaspace", 11},
                                                       {"max_direct_memory", 22},
                                                       {"max_full_collections", 2},
                                                       {"max_evacuation_failures", 1},
                                                       {"max_pending_finalizers", 33}}));
    EXPECT_THAT(text.finish(), HasSubstr("407.000 ms at 0.593s (00:00:00.593)"));
}

TEST_F(BudgetPlugin, AFigureThatNoPauseGivesIsNotTakenForZero) {
    set("max_promotion_rate", Bytes{1});
    set("max_phase", 1s);
    feed(PauseEnd(1s).duration(1ms));
    for (const auto& [name, limit] : limits()) EXPECT_EQ(limit["verdict"], "unchecked") << name;
    EXPECT_TRUE(data.failed_run());
}

TEST_F(BudgetPlugin, FailsOnlyOnTheFindingsThatItNames) {
    text.set("findings", "heap-growth");
    data.set("findings", "Heap-Growth, out-of-memory");
    feed(OutOfMemory(1s).memory(MemoryKind::heap).fatal(true), ProcessEnd(2s));
    EXPECT_THAT(text.finish(), HasSubstr("ok        findings            no heap-growth"));
    EXPECT_FALSE(text.failed_run());
    EXPECT_THAT(data.log(), testing::ElementsAre(testing::EndsWith("failed out-of-memory")));
    EXPECT_THAT([] { TestHost(shipped("budget")).set("findings", "leak").finish(); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("no finding named \"leak\"; choose from any, ")));
}

struct PrometheusPlugin : testing::Test {
    PrometheusPlugin() { host.set("listen", "none"); }

    /// By name and labels, as they are written.
    static std::map<std::string, double> parse(const std::string& exposition) {
        std::map<std::string, double> series;
        for (const std::string& line : lines_of(exposition, "gctap_")) {
            const std::size_t space = line.rfind(' ');
            EXPECT_TRUE(series.emplace(line.substr(0, space), std::stod(line.substr(space))).second) << line;
        }
        return series;
    }
    static std::string ours(const std::string& name, const std::string& more = "") {
        return "gctap_" + name + R"({pid="4242",command="")" + more + "}";
    }

    TestHost host{shipped("prometheus")};
};

TEST_F(PrometheusPlugin, ExportsWhatTheEventsAddUpTo) {
    host.feed(CpuSample(0s), PauseStart(1s).allocated_bytes(5000));
    host.feed(PauseEnd(1010ms).duration(10ms).time_to_stop(2ms).heap_used_bytes(700), PauseEnd(2s).duration(11ms));
    host.feed(CycleEnd(2s).kind("young").trigger(Trigger::allocation), Stop(3s).duration(50ms), Lost(3s).count(4));
    const auto series = parse(host.feed(CpuSample(10s).gc_cpu(2s).mutator_cpu(5s)).finish());
    EXPECT_EQ(series.at(ours("pause_seconds_count")), 2);
    EXPECT_DOUBLE_EQ(series.at(ours("pause_seconds_sum")), 0.021);
    EXPECT_EQ(series.at(ours("pause_seconds_bucket", R"(,le="0.005")")), 0);
    EXPECT_EQ(series.at(ours("pause_seconds_bucket", R"(,le="0.01")")), 1);
    EXPECT_EQ(series.at(ours("pause_seconds_bucket", R"(,le="+Inf")")), 2);
    EXPECT_EQ(series.at(ours("time_to_stop_seconds_count")), 1);
    EXPECT_DOUBLE_EQ(series.at(ours("stopped_seconds_total")), 0.073);
    EXPECT_EQ(series.at(ours("mmu_ratio", R"(,window="100ms")")), 0.5);
    EXPECT_EQ(series.at(ours("gcu_ratio")), 0.1);
    EXPECT_EQ(series.at(ours("mu_ratio")), 0.25);
    EXPECT_EQ(series.at(ours("allocated_bytes_total")), 5000);
    EXPECT_EQ(series.at(ours("heap_after_gc_bytes")), 700);
    EXPECT_EQ(series.at(ours("lost_events_total")), 4);
    EXPECT_EQ(series.at(ours("cycles_total", R"(,kind="young",trigger="allocation")")), 1);
    EXPECT_EQ(series.at(ours("process_running")), 0);
}

TEST_F(PrometheusPlugin, ExportsTheTitlePhasesAndMemoryAndAsksForNothingCostly) {
    const std::vector phases{PausePhase().role(PhaseRole::roots).duration(250ms)};
    host.feed(ProcessStart().id(1).pid(4242).title("a\"b"),
              PauseEnd(1s).duration(1s).phases(phases).promoted_bytes(64).evacuation_failed(true),
              MemoryUse(1s).metadata_bytes(11).direct_bytes(22).pending_finalizers(33),
              Stall(2s).kind("critical section").duration(500ms), OutOfMemory(3s).memory(MemoryKind::direct));
    const auto series = parse(host.finish());
    EXPECT_EQ(series.at(ours("process_info", R"(,runtime="",version="",collector="",title="a\"b")")), 1);
    EXPECT_EQ(series.at(ours("pause_phase_seconds_total", R"(,phase="roots")")), 0.25);
    EXPECT_EQ(series.at(ours("promoted_bytes_total")), 64);
    EXPECT_EQ(series.at(ours("evacuation_failures_total")), 1);
    EXPECT_EQ(series.at(ours("metaspace_bytes")), 11);
    EXPECT_EQ(series.at(ours("direct_bytes")), 22);
    EXPECT_EQ(series.at(ours("pending_finalizers")), 33);
    EXPECT_EQ(series.at(ours("stalled_seconds_total", R"(,kind="critical section")")), 0.5);
    EXPECT_EQ(series.at(ours("out_of_memory", R"(,memory="direct")")), 1);
    EXPECT_FALSE(series.contains(ours("metaspace_limit_bytes")) || host.wants(Detail::phases));
}

TEST_F(PrometheusPlugin, GivesNoSeriesForWhatIsUnknown) {
    const std::string output = host.feed(Unavailable().name("stop"), Unavailable().name("stall")).finish();
    for (const char* name : {"stopped_seconds", "mmu", "gcu", "stall", "heap", "allocated", "time_to_stop"}) {
        EXPECT_THAT(output, Not(HasSubstr(std::string("gctap_") + name)));
    }
}

TEST_F(PrometheusPlugin, MmuForgetsAnOldPauseButNotARecentOne) {
    host.feed(PauseEnd(1s).duration(900ms));
    for (auto now = 5s; now <= 125s; now += 5s) {
        if (now == 115s) host.feed(PauseEnd(now).duration(250ms));
        host.feed(Tick(now));
    }
    EXPECT_EQ(parse(host.finish()).at(ours("mmu_ratio", R"(,window="1s")")), 0.75);
}

TEST_F(PrometheusPlugin, SeriesStayBoundedAndDistinctWhileTheRunsTotalsStayWhole) {
    host.set("keep_ended", 3).set("max_processes", 2);
    for (int id = 1; id <= 500; ++id) {
        host.feed(ProcessStart().id(id).pid(7), PauseEnd(1s).duration(1ms));
        if (id <= 495) host.feed(ProcessEnd(2s));
    }
    const auto series = parse(host.finish());
    EXPECT_EQ(lines_of(host.output(), "gctap_pause_seconds_count").size(), 3U);
    EXPECT_EQ(series.at("gctap_run_pause_seconds_count"), 500);
    EXPECT_EQ(series.at("gctap_run_unlisted_processes_total"), 3);
}

TEST_F(PrometheusPlugin, EndedProcessesLingerWhereTheyAreServedButNotWithoutBound) {
    for (const auto& [linger, expected] : {std::pair(Ns(1h), 4U), std::pair(Ns(1), 1U)}) {
        std::string folder = testing::TempDir() + "gctap-XXXXXX";
        const std::string path = std::string(mkdtemp(folder.data())) + "/gc.prom";
        TestHost served(shipped("prometheus"));
        served.set("textfile", path.c_str()).set("keep_ended", 1).set("max_processes", 4).set("linger", linger);
        for (int id = 1; id <= 9; ++id) served.feed(ProcessStart().id(id).pid(id), ProcessEnd(1s));
        std::ifstream file(path);
        EXPECT_EQ(lines_of({std::istreambuf_iterator<char>(file), {}}, "gctap_process_running{").size(), expected);
        std::filesystem::remove_all(folder);
    }
}

TEST_F(PrometheusPlugin, MemoryIsFlat) {
    expect_flat_memory(host, 20'000, [&](int i) {
        const std::string kind = "kind " + std::to_string(i);
        host.feed(PauseEnd(i * 100ms).duration(1ms), CycleEnd(i * 100ms).kind(kind), Tick(i * 100ms));
    });
}

TEST_F(PrometheusPlugin, AReaderOfTheTextfileNeverSeesItChange) {
    std::string folder = testing::TempDir() + "gctap-XXXXXX";
    const std::string path = std::string(mkdtemp(folder.data())) + "/gc.prom";
    const auto pauses = [](std::istream&& file) {
        return parse({std::istreambuf_iterator<char>(file), {}}).at("gctap_run_pause_seconds_count");
    };
    host.set("textfile", path.c_str()).feed(PauseEnd(1s).duration(1ms), Tick(5s));
    std::ifstream opened_before(path);
    host.feed(PauseEnd(6s).duration(1ms), Tick(10s));
    EXPECT_EQ(pauses(std::move(opened_before)), 1);
    EXPECT_EQ(pauses(std::ifstream(path)), 2);
    EXPECT_EQ(std::filesystem::remove_all(folder), 2U);
    host.feed(Tick(15s), Tick(20s));
    EXPECT_THAT(host.log(), testing::ElementsAre(HasSubstr("cannot write " + path)));
}

TEST(PrometheusListen, RefusesWhatIsNotOneAddress) {
    for (const char* bad : {"", "127.0.0.1", "127.0.0.1:65536", "127.0.0.1:0,127.0.0.1:0", "0s", "web:0", ":-1"}) {
        TestHost host(shipped("prometheus"));
        EXPECT_THAT([&] { host.set("listen", bad).finish(); },
                    testing::ThrowsMessage<std::runtime_error>(HasSubstr("write a port")))
            << bad;
    }
}

}  // namespace
