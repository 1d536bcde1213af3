// The doctor plugin.
#include <bit>
#include <nlohmann/json.hpp>
#include <random>

#include "shipped.hpp"

namespace {

using namespace gctap;
using namespace gctap::test;
using nlohmann::json;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::int64_t megabyte = 1 << 20;

struct DoctorPlugin : BothForms {
    DoctorPlugin() : BothForms("doctor") {}

    void start(const char* collector = "G1") {
        feed(ProcessStart().id(1).pid(7).collector(collector).processors(2).heap_max_bytes(1000 * megabyte),
             CpuSample().throttled(0s));
    }

    /// A pause that is a whole cycle.
    void collect(const PauseEnd& pause) {
        feed(pause, CycleEnd(pause.time())
                        .cycle(pause.cycle())
                        .duration(pause.duration())
                        .scope(pause.scope())
                        .trigger(pause.trigger())
                        .requester(pause.raw.requester));
    }

    static PauseEnd young(Ns end, Ns duration) {
        return PauseEnd(end).duration(duration).scope(Scope::local).trigger(Trigger::allocation);
    }

    void allocate(Ns time, std::int64_t first, std::int64_t second) {
        const std::array threads{Thread().id(1).name("first").allocated_bytes(first * megabyte),
                                 Thread().id(2).name("second").allocated_bytes(second * megabyte)};
        feed(Threads(time).threads(threads));
    }

    /// A collection each second, every `global`th of the whole heap, which leaves `used(second)` MB.
    void follow_heap(int seconds, int global, const auto& used) {
        start();
        for (int i = 1; i <= seconds; ++i) {
            collect(young(i * 1s, 1ms)
                        .cycle(i)
                        .scope(i % global == 0 ? Scope::global : Scope::local)
                        .heap_used_bytes(used(i) * megabyte));
        }
    }

    /// As "name" or "name by thread", in their order.
    std::vector<std::string> findings() {
        std::vector<std::string> names;
        for (const json& found : records_of<json>(data.finish(), "finding")) {
            names.push_back(found.value("finding", "") + (found.contains("thread") ? " by " : "") +
                            found.value("thread", ""));
        }
        return names;
    }
};

TEST_F(DoctorPlugin, RanksFindingsByCostAndFitsAdviceToTheCollector) {
    start("Serial");
    for (int i = 1; i <= 10; ++i) {
        collect(young(i * 1s, 60ms)
                    .trigger(Trigger::program)
                    .requester("janitor\x1b")
                    .time_to_stop(20ms)
                    .last_thread("loop"));
        feed(CpuSample(i * 1s).mutator_cpu(i * 1s));
    }
    EXPECT_THAT(findings(), ElementsAre("explicit-gc by janitor\x1b", "slow-to-stop by loop"));
    EXPECT_THAT(text.finish(),
                HasSubstr("doctor: Serial, pid 7: 2 findings\n"
                          "  1. explicit-gc, thread \"janitor\\x1b\", cost 600 ms\n"
                          "     The program asked for 10 collections. Their pauses took 600 ms (6.0% of"));
    EXPECT_THAT(text.output(), HasSubstr("-XX:+UseCountedLoopSafepoints"));
}

TEST_F(DoctorPlugin, ACollectorWithoutANameOfItsOwnGetsItsRuntimesAdvice) {
    feed(ProcessStart().id(1).runtime("CPython").collector("cycle collector"));
    collect(young(1s, 500ms).trigger(Trigger::program));
    EXPECT_THAT(text.finish(), HasSubstr("gc.freeze()"));
}

TEST_F(DoctorPlugin, AdviceForAnUnknownCollectorNamesNoFlag) {
    start("G");
    collect(young(1s, 500ms).trigger(Trigger::program));
    EXPECT_THAT(text.finish(), testing::AllOf(HasSubstr("Try: Remove the call"), Not(HasSubstr("-X"))));
}

TEST_F(DoctorPlugin, ABusyMachineIsNoFindingButItsLongPausesAreExplained) {
    start();
    for (int i = 1; i <= 20; ++i) {
        collect(young(i * 1s, i * 10ms).cycle(i).kind("young").gc_cpu(3ms).time_to_stop(40ms).last_thread("starved"));
        feed(CpuSample(i * 1s).mutator_cpu(i * 100ms).gc_cpu(i * 3ms));
    }
    allocate(20s, 5000, 1);
    EXPECT_THAT(findings(), IsEmpty());
    EXPECT_EQ(records_of<json>(data.output(), "long_pause").size(), 14U);
    EXPECT_THAT(text.finish(),
                HasSubstr("  Stops over 100ms: 14, of which the longest\n"
                          "    240.000 ms at 19.760s, young: 40.000 reaching the stop (last: \"starved\"), "
                          "3.000 GC work, 197.000 with no GC thread running\n"));
}

TEST_F(DoctorPlugin, AHogIsFoundOnABusyMachineToo) {
    start();
    for (int i = 1; i <= 20; ++i) collect(young(i * 1s, 300ms).gc_cpu(30ms));
    allocate(20s, 9000, 1000);
    feed(CpuSample(20s).mutator_cpu(1400ms).gc_cpu(600ms));
    EXPECT_THAT(findings(), ElementsAre("allocation-hog by first"));
}

TEST_F(DoctorPlugin, ThreadsThatAllocateAlikeAreNoHogs) {
    start();
    for (int i = 1; i <= 20; ++i) collect(young(i * 1s, 150ms));
    allocate(20s, 5500, 4500);
    EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(DoctorPlugin, LoadingDataThatStaysIsNotMakingGarbage) {
    start();
    for (int i = 1; i <= 10; ++i) collect(young(i * 1s, 150ms).heap_before_bytes(i * 100 + 5).heap_used_bytes(i * 100));
    allocate(10s, 1000, 100);
    EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(DoctorPlugin, FindsASteadyLeakUnderASawtooth) {
    follow_heap(5000, 100, [](int i) { return 100 + i / 10 + i % 100; });
    EXPECT_THAT(findings(), ElementsAre("heap-growth"));
}

TEST_F(DoctorPlugin, FindsALeakThatBeganLate) {
    follow_heap(5000, 100, [](int i) { return 200 + std::max(0, i - 4000) / 2; });
    EXPECT_THAT(findings(), ElementsAre("heap-growth"));
}

TEST_F(DoctorPlugin, FindsALeakThatTheProgramDroppedAsItDied) {
    follow_heap(100, 10, [](int i) { return i < 100 ? i * 10 : 5; });
    EXPECT_THAT(findings(), ElementsAre("heap-growth"));
}

TEST_F(DoctorPlugin, AWarmUpIsNoLeak) {
    follow_heap(1000, 50, [](int i) { return std::min(i * 2, 700); });
    EXPECT_THAT(findings(), IsEmpty());
}

TEST(DoctorStep, IsNoLeakWheneverItComes) {
    for (int seed = 0; seed < 200; ++seed) {
        std::mt19937 random(seed);
        const int step = 10 + seed % 80;
        TestHost host(shipped("doctor"));
        host.feed(ProcessStart().id(1).heap_max_bytes(128 * megabyte));
        for (int i = 1; i <= 100; ++i) {
            const std::int64_t used = (i < step ? 42 : 70) * megabyte + static_cast<int>(random() % (8 * megabyte));
            host.feed(CycleEnd(i * 1s).cycle(i).scope(i % 5 == 0 ? Scope::global : Scope::local).heap_used_bytes(used));
        }
        EXPECT_THAT(host.finish(), HasSubstr("no findings")) << seed;
    }
}

TEST_F(DoctorPlugin, FindsALeakInAnArrayThatDoubles) {
    follow_heap(530, 10, [](int i) { return 50 + static_cast<int>(std::bit_floor(static_cast<unsigned>(i))); });
    EXPECT_THAT(findings(), ElementsAre("heap-growth"));
}

TEST_F(DoctorPlugin, MemoryThatStalledThreadsTookIsNoLeak) {
    start("ZGC");
    for (int i = 1; i <= 20; ++i) {
        feed(Stall(i * 1s).duration(300ms).kind("allocation"), CycleEnd(i * 1s)
                                                                   .cycle(i)
                                                                   .duration(900ms)
                                                                   .concurrent(true)
                                                                   .scope(Scope::global)
                                                                   .heap_used_bytes(i * 50 * megabyte));
    }
    EXPECT_THAT(findings(), ElementsAre("allocation-stall"));
}

TEST_F(DoctorPlugin, JudgesAHeapThatWasLastSeenBeforeItsLastGlobalCycles) {
    start("ZGC");
    for (int i = 1; i <= 6; ++i) {
        CycleEnd cycle = CycleEnd(i * 1s).cycle(i).duration(900ms).concurrent(true).scope(Scope::global);
        if (i <= 2) cycle.heap_used_bytes(megabyte);
        if (i == 6) feed(Stall(i * 1s).duration(300ms).kind("allocation"));
        feed(cycle);
    }
    EXPECT_THAT(findings(), ElementsAre("allocation-stall"));
}

TEST(DoctorSawtooth, IsNoLeakWhereverTheRunEnds) {
    // Marking begins every 100 s, and the garbage that it finds is freed 10 s later.
    for (int seconds = 115; seconds < 900; seconds += 7) {
        TestHost host(shipped("doctor"));
        host.feed(ProcessStart().id(1).heap_max_bytes(1000));
        for (int i = 1; i <= seconds; ++i) {
            const bool marking = i % 100 == 0;
            CycleEnd cycle =
                CycleEnd(i * 1s).cycle(i).scope(marking ? Scope::global : Scope::local).concurrent(marking);
            host.feed(cycle.mixed(i % 100 <= 10).heap_used_bytes(100 + (i + 90) % 100 * 7));
        }
        EXPECT_THAT(host.finish(), HasSubstr("no findings")) << seconds;
    }
}

TEST_F(DoctorPlugin, ACgroupThrottledByOthersIsNoFinding) {
    start();
    feed(CpuSample(10s).mutator_cpu(1s).throttled(5s));
    EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(DoctorPlugin, FindsAProcessThatUsesUpItsQuota) {
    start();
    feed(CpuSample(10s).mutator_cpu(19s).throttled(5s));
    EXPECT_THAT(findings(), ElementsAre("cpu-throttled"));
}

TEST(DoctorNuma, NeedsManyForeignRegionsAndABusyProgram) {
    const auto verdict = [](int foreign, Ns cpu) {
        const std::array contexts{Context().node(0).local(100 - foreign).foreign(foreign), Context().regions(900)};
        TestHost host(shipped("doctor"));
        return host.feed(CpuSample(), CpuSample(5s).mutator_cpu(cpu), AllocContexts(5s).contexts(contexts)).finish();
    };
    EXPECT_THAT(verdict(100, 3s), HasSubstr("1. numa-remote\n     100 of 100 regions"));
    EXPECT_THAT(verdict(10, 3s), HasSubstr("no findings"));
    EXPECT_THAT(verdict(100, 50ms), HasSubstr("no findings"));
}

TEST_F(DoctorPlugin, EachIntervalIsJudgedAlone) {
    set("interval", 10s);
    start();
    feed(Stall(5s).duration(1s).kind("allocation").thread("victim"), Tick(10s), Tick(15s), Tick(20s));
    EXPECT_THAT(
        lines_of(text.finish(), "doctor"),
        ElementsAre("doctor: interval of 10.000s at 10.000s, pid 7: 1 finding",
                    "doctor: interval of 10.000s at 20.000s, pid 7: no findings", "doctor: G1, pid 7: 1 finding"));
}

TEST_F(DoctorPlugin, CheapEvidenceAsksForNoDetailAndSaysWhatItCannotFind) {
    text.set("evidence", "cheap");
    start();
    feed(Unavailable().name("stall").reason("it never holds one thread"));
    EXPECT_TRUE(data.wants(Detail::last_thread) && data.wants(Detail::requester));
    EXPECT_FALSE(text.wants(Detail::last_thread) || text.wants(Detail::requester));
    for (int i = 1; i <= 5; ++i) feed(young(i * 1s, 100ms), CardCleaning(i * 1s).cards(100'000).duration(90ms));
    EXPECT_THAT(findings(), ElementsAre("card-storm"));
    EXPECT_EQ(text.finish(), R"(doctor: G1, pid 7: no findings
  Checked: Stops took 500 ms (10% of the time), at worst 100 ms.
  Stopped for 500 ms:
        500 ms  collecting garbage
  Not looked for: card-storm, string-table (it costs more; set the option evidence: full)
  Not looked for: numa-remote (it costs more; set the option evidence: moderate)
)");
}

TEST_F(DoctorPlugin, TimeInScanningCardsIsNeitherAHogNorThrashing) {
    start();
    for (int i = 1; i <= 20; ++i) feed(young(i * 1s, 700ms), CardCleaning(i * 1s).cards(100'000).duration(650ms));
    allocate(20s, 100, 10);
    EXPECT_THAT(findings(), ElementsAre("card-storm"));
}

TEST_F(DoctorPlugin, HundredsOfHealthyProcessesGetOneLine) {
    for (int id = 1; id <= 300; ++id) feed(ProcessStart().id(id).pid(id), young(1s, 1ms), ProcessEnd(2s));
    EXPECT_EQ(text.finish(), "doctor: no findings in 300 short-lived processes\n");
}

TEST_F(DoctorPlugin, AProcessWhosePausesAreUnknownGetsNoVerdict) {
    feed(ProcessStart().id(1).pid(7), Unavailable().name("pause_end").reason("they are hidden; show them"));
    EXPECT_EQ(text.finish(), "doctor: pid 7: no verdict\n  Pauses are unknown: they are hidden; show them\n");
}

TEST_F(DoctorPlugin, ShortLivedProcessesWithoutAVerdictAreNotCountedAsHealthy) {
    for (int id = 1; id <= 5; ++id) {
        feed(ProcessStart().id(id).pid(id));
        if (id <= 3) feed(Unavailable().name("pause_end").reason("they are hidden"));
        feed(ProcessEnd(2s));
    }
    EXPECT_EQ(text.finish(),
              "doctor: no verdict on 3 short-lived processes\n"
              "  Pauses are unknown: they are hidden\n"
              "doctor: no findings in 2 short-lived processes\n");
}

TEST_F(DoctorPlugin, AFindingStandsThoughLaterPausesAreUnknown) {
    start();
    collect(young(1s, 500ms).trigger(Trigger::program));
    feed(Unavailable(2s).name("pause_end").reason("they are hidden"));
    EXPECT_THAT(lines_of(text.finish(), "doctor"), ElementsAre("doctor: G1, pid 7: 1 finding"));
}

TEST(Diagnosis, MemoryIsFlatWhateverTheThreadsAreCalled) {
    for (const char* plugin : {"doctor", "report"}) {
        TestHost host(shipped(plugin));
        if (plugin == std::string("report")) host.set("points", 100);
        expect_flat_memory(host, 10'000, [&](int i) {
            const std::string name = "thread " + std::to_string(100'000 + i);
            const Ns now = (i + 1) * 1s;
            const std::array threads{Thread().id(i).name(name).allocated_bytes(i + 1).ended(true)};
            host.feed(PauseEnd(now).duration(200ms).time_to_stop(600ms).last_thread(name).heap_used_bytes(i),
                      CycleEnd(now).cycle(i).trigger(Trigger::program).requester(name).scope(Scope::global),
                      Threads(now).threads(threads), CpuSample(now));
        });
    }
}

}  // namespace
