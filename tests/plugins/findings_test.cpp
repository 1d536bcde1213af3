// Each finding of the doctor: its pattern, its rank beside its symptoms, its remedy, and the ledger under them all.
#include "findings.hpp"

#include <random>

namespace {

using namespace gctap;
using namespace gctap::test;

TEST_F(Findings, ALeakIsFatalRanksFirstAndNamesTheLineThatGrows) {
    start("Serial");
    collect(full(500ms, 400ms, 5, 5).trigger(Trigger::program));
    leak_for(60);
    EXPECT_THAT(names(), ElementsAre("heap-growth", "explicit-gc"));
    const json leak = all().at(0);
    EXPECT_EQ(leak["severity"], "fatal");
    EXPECT_EQ(leak["class"], "byte[]");
    EXPECT_EQ(leak["stack"][1], R"({"function":"shop.Cart.add","file":"Cart.java","line":42})"_json);
    EXPECT_THAT(leak["evidence"].get<std::string>(), HasSubstr("grew most, by about 430.0 MB in 43.0 s."));
    EXPECT_NEAR(leak["figures"]["time_left_s"], (1024 - 600) / 10.0, 1);
    EXPECT_THAT(text.finish(), HasSubstr("at shop.Cart.add (Cart.java:42), in its call of java.util.ArrayList.grow\n"));
}

TEST_F(Findings, OneHeavySampleNeitherTakesTheBlameForALeakNorHidesIt) {
    start("Serial");
    for (int i = 1; i <= 60; ++i) {
        collect(i % 10 == 0 ? full(i * 1s, 5ms, 10 * i + 100, 10 * i) : young(i * 1s, 1ms, 10 * i + 100, 10 * i));
        const std::int64_t heavy = i == 2 || i == 60 ? 5000 * mb : 0;
        const std::array sites{AllocationSite().bytes(heavy).error_bytes(heavy).stack(page),
                               AllocationSite().bytes(10 * i * mb).error_bytes(20 * mb).stack(cart)};
        feed(Survivors(i * 1s).sites(sites));
    }
    EXPECT_EQ(all().at(0)["stack"][1]["function"], "shop.Cart.add");
}

TEST_F(Findings, ALeakWithThreeSamplesNamesNoLineAndSaysWhy) {
    start("Serial");
    for (int i = 1; i <= 60; ++i) {
        collect(i % 10 == 0 ? full(i * 1s, 5ms, 10 * i + 100, 10 * i) : young(i * 1s, 1ms, 10 * i + 100, 10 * i));
        const std::int64_t samples = i / 20;
        const std::int64_t error = std::llround(std::sqrt(samples) * 200) * mb;
        const std::array sites{AllocationSite().bytes(samples * 200 * mb).error_bytes(error).stack(cart)};
        feed(Survivors(i * 1s).sites(sites));
    }
    const json leak = all().at(0);
    EXPECT_EQ(leak["finding"], "heap-growth");
    EXPECT_FALSE(leak.contains("stack"));
    EXPECT_THAT(leak["advice"].get<std::string>(), HasSubstr("Too few samples"));
}

TEST_F(Findings, GrowthOfManyLinesInAProgramThatEndedIsNotFatal) {
    start("Serial");
    std::array<StackFrame, 10> lines;
    std::array<AllocationSite, 10> sites;
    for (int i = 1; i <= 60; ++i) {
        collect(i % 10 == 0 ? full(i * 1s, 5ms, 10 * i + 100, 10 * i) : young(i * 1s, 1ms, 10 * i + 100, 10 * i));
        for (std::size_t line = 0; line < lines.size(); ++line) {
            lines[line].function("compiler.Parser.parse").line(static_cast<std::int64_t>(line) + 1);
            sites[line].bytes(i * mb).stack({&lines[line], 1});
        }
        feed(Survivors(i * 1s).sites(sites));
    }
    EXPECT_THAT(names(), ElementsAre("heap-growth"));
    EXPECT_EQ(all().at(0)["severity"], "harm");
    EXPECT_EQ(flags(), R"(["-Xmx2g"])"_json);
}

TEST_F(Findings, ALeakThatShenandoahsGarbageHidesIsFoundByItsSamples) {
    start("Shenandoah");
    for (int i = 1; i <= 60; ++i) {
        const std::array sites{AllocationSite().bytes(10 * i * mb).stack(cart)};
        feed(CycleEnd(i * 1s).cycle(i).duration(10ms).concurrent(true).scope(Scope::global).heap_used_bytes(700 * mb),
             Survivors(i * 1s).sites(sites));
    }
    EXPECT_THAT(names(), ElementsAre("heap-growth"));
    EXPECT_EQ(all().at(0)["figures"]["to_bytes"], 600 * mb);
}

struct RubyFindings : Findings {
    void start_ruby(const char* version, std::int64_t memory = 8000 * mb) {
        feed(ProcessStart().id(1).pid(7).runtime("Ruby").version(version).processors(2).memory_limit_bytes(memory));
    }

    /// A hundred cycles in 10 s, each with a pause of 20 ms, in a heap of 100 MB.
    void mark_for(Ns marking) {
        const std::array phases{PausePhase().name("marking").role(PhaseRole::marking).duration(marking)};
        for (int i = 1; i <= 100; ++i)
            collect(young(i * 100ms, 20ms, 100, 30).heap_committed_bytes(100 * mb).phases(phases));
    }
    json variables() { return all().at(0).value("/remedy/environment"_json_pointer, json::object()); }
};

TEST_F(RubyFindings, ExpensiveMarkingGetsTheVariablesOfItsVersionThatFitInMemory) {
    start_ruby("3.3.6", 300 * mb);
    const std::array pools{Context().regions(1200), Context().regions(400)};
    feed(AllocContexts().contexts(pools));
    mark_for(10ms);
    EXPECT_THAT(names(), ElementsAre("small-heap"));
    EXPECT_EQ(variables(), R"({"RUBY_GC_HEAP_0_INIT_SLOTS":"4420000", "RUBY_GC_HEAP_1_INIT_SLOTS":"740000"})"_json);
}

TEST_F(RubyFindings, SweepingIsNoSmallHeap) {
    start_ruby("3.1.2");
    mark_for(1ms);
    EXPECT_THAT(names(), testing::Not(testing::Contains("small-heap")));
}

TEST_F(RubyFindings, AHeapThatKeepsItsSizeHasNoLimit) {
    start_ruby("3.1.2");
    for (int i = 1; i <= 60; ++i) collect(full(i * 1s, 1ms, 100, i + 30).heap_committed_bytes(100 * mb));
    EXPECT_THAT(names(), ElementsAre("heap-growth"));
    EXPECT_EQ(all().at(0)["severity"], "harm");
    EXPECT_FALSE(all().at(0)["figures"].contains("limit_bytes"));
}

TEST_F(RubyFindings, WithoutSurvivorsALeakShowsInTheHeapsSize) {
    start_ruby("4.0.0");
    for (int i = 1; i <= 60; ++i)
        feed(CycleEnd(i * 1s).cycle(i).scope(Scope::global).heap_committed_bytes(10 * mb * i));
    EXPECT_THAT(names(), ElementsAre("heap-growth"));
    EXPECT_THAT(text.finish(), HasSubstr("The size of the heap"));
}

TEST_F(Findings, AServiceHearsOfWhatIsFatalAtOnceAndOnce) {
    set("interval", 10min);
    start("Serial");
    leak_for(60);
    feed(Tick(61s), OutOfMemory(62s).memory(MemoryKind::heap).fatal(true),
         OutOfMemory(63s).memory(MemoryKind::heap).fatal(true));
    EXPECT_THAT(text.log(), ElementsAre(testing::StartsWith("heap-growth (fatal) at 61.000s"),
                                        testing::StartsWith("out-of-memory (fatal) at 62.000s")));
}

TEST_F(Findings, RunningOutIsFirstIfItWasFatalAndCarriesTheLeaksLine) {
    start("Serial");
    leak_for(60);
    feed(OutOfMemory(61s).memory(MemoryKind::heap).thread("main").stack(page).fatal(true));
    EXPECT_THAT(names(), ElementsAre("out-of-memory", "heap-growth"));
    EXPECT_EQ(all().at(0)["stack"][1]["line"], 42);
}

TEST_F(Findings, RunningOutRanksAfterItsCauseIfItWasCaught) {
    start("G1");
    for (int i = 1; i <= 5; ++i) {
        collect(full(i * 1s, 100ms, 20, 20).trigger(Trigger::metadata));
        feed(MemoryUse(i * 1s).metadata_bytes(i * 8 * mb).metadata_limit_bytes(48 * mb));
    }
    feed(OutOfMemory(6s).memory(MemoryKind::metadata).thread("loader"));
    EXPECT_THAT(names(), ElementsAre("metaspace-growth", "out-of-memory"));
    EXPECT_EQ(all().at(0)["thread"], "loader");
    EXPECT_EQ(flags(), R"(["-XX:MetaspaceSize=160m","-XX:MaxMetaspaceSize=160m"])"_json);
}

TEST_F(Findings, PromotedGarbageIsNoLeakEvenIfTheRunEndsAtItsPeak) {
    start("Serial");
    for (int i = 1; i < 60; ++i) {
        const int old = 200 + i % 20 * 30;
        collect(i % 20 == 0 ? full(i * 1s, 400ms, 870, old) : young(i * 1s, 100ms, old + 72, old));
    }
    EXPECT_THAT(names(), ElementsAre("premature-promotion"));
    EXPECT_EQ(flags(), R"(["-Xmx1536m", "-Xmn1g", "-XX:SurvivorRatio=4"])"_json);
}

TEST_F(Findings, OnlyWhatTheRuntimeReportsIsCalledPromoted) {
    start("V8");
    for (int i = 1; i < 60; ++i) {
        const int old = 200 + i % 20 * 30;
        collect(i % 20 == 0 ? full(i * 1s, 400ms, 870, old) : young(i * 1s, 100ms, old + 72, old).promoted_bytes(mb));
    }
    // The heap grew by 30 MB at each of the 56 young collections that follow another collection.
    EXPECT_EQ(all().at(0)["figures"]["survived_bytes"], 56 * 30 * mb);
    EXPECT_THAT(all().at(0).value("evidence", ""), HasSubstr("(1.6 GB) outlived them; they promoted 57.0 MB."));
}

TEST_F(Findings, AFullHeapIsThrashingAndItsRemedyFitsInTheProcesssMemory) {
    start("G1", {}, 2048 * mb);
    for (int i = 1; i <= 10; ++i) collect(full(i * 1s, 500ms, 1020, 950));
    allocate(10s, {{"busy", 900}, {"other", 100}});
    EXPECT_THAT(names(), ElementsAre("gc-thrash"));
    EXPECT_EQ(flags(), R"(["-Xmx1536m"])"_json);
}

TEST_F(Findings, NoLargerHeapIsOfferedWhereNoneWouldFit) {
    start("G1", {}, 1400 * mb);
    for (int i = 1; i <= 10; ++i) collect(full(i * 1s, 500ms, 1020, 950));
    EXPECT_THAT(flags(), IsEmpty());
    EXPECT_THAT(all().at(0).value("advice", ""), HasSubstr("would not fit in the 1.4 GB"));
}

TEST_F(Findings, V8IsFullWhenItsOldSpaceIs) {
    start("V8", {GcSetting().name("max-old-space-size").number(80 * mb)});
    for (int i = 1; i <= 10; ++i) collect(full(i * 1s, 300ms, 75, 71));
    EXPECT_THAT(names(), ElementsAre("gc-thrash"));
    EXPECT_EQ(flags(), R"(["--max-old-space-size=160"])"_json);
}

TEST_F(Findings, AFailedEvacuationTakesTheFullPauseThatFollowsIt) {
    start("G1");
    for (int i = 1; i <= 5; ++i) {
        collect(young(i * 1s, 30ms, 1000, 990).evacuation_failed(true));
        collect(full(i * 1s + 70ms, 70ms, 990, 600));
    }
    EXPECT_THAT(names(), ElementsAre("evacuation-failure"));
    EXPECT_EQ(all().at(0)["cost_ms"], 500);
    EXPECT_EQ(flags(), R"(["-Xmx2g"])"_json);
}

TEST_F(Findings, AFixedYoungGenerationGrowsWithTheHeapThatAFailedEvacuationNeeds) {
    start("G1", {GcSetting().name("MaxNewSize").number(512 * mb).chosen_by(Chooser::user)});
    for (int i = 1; i <= 5; ++i) collect(young(i * 1s, 100ms, 1000, 700).evacuation_failed(true));
    EXPECT_EQ(flags(), R"(["-Xmx3g","-Xmn1536m"])"_json);
}

TEST_F(Findings, ALogShowsACardStormByItsPhasesThoughOnlyItsEndSaysThatItHasNoCounts) {
    feed(ProcessStart().id(1).runtime("HotSpot").collector("G1").file("gc.log"));
    const std::array phases{PausePhase().name("cards").role(PhaseRole::cards).duration(250ms)};
    for (int i = 1; i <= 10; ++i) collect(young(i * 1s, 300ms).phases(phases));
    feed(Unavailable(10s).name(CardCleaning::hook_name).reason("this log does not hold it; add more tags"));
    EXPECT_THAT(names(), ElementsAre("card-storm"));
    EXPECT_EQ(all().at(0)["cost_ms"], 2500);
    EXPECT_THAT(text.finish(), testing::Not(HasSubstr("Not looked for: card-storm")));
}

TEST_F(Findings, LargeObjectsGetALargerHeapAndTheirPoolIsBlamed) {
    start("G1");
    for (int i = 1; i <= 10; ++i) {
        feed(AllocationSample(i * 1s)
                 .bytes(300 * mb)
                 .object_bytes(3 * mb)
                 .large(true)
                 .thread("exec-" + std::to_string(i))
                 .stack(page));
        collect(young(i * 1s, 50ms).trigger(Trigger::large_allocation));
    }
    EXPECT_EQ(flags(), R"(["-Xmx2g"])"_json);
    EXPECT_EQ(all().at(0)["thread"], "exec-*");
    EXPECT_THAT(text.finish(), HasSubstr("at shop.Page.render\\x1b (Page.java:7)"));
}

TEST_F(Findings, AHotLineInAPoolIsAHog) {
    start("G1");
    for (int i = 1; i <= 10; ++i) collect(young(i * 1s, 150ms));
    allocate(10s, {{"exec-1", 300}, {"exec-2", 300}, {"exec-3", 300}});
    feed(AllocationSample(10s).bytes(700 * mb).stack(cart), AllocationSample(10s).bytes(200 * mb).stack(page));
    EXPECT_THAT(names(), ElementsAre("allocation-hog"));
    EXPECT_EQ(all().at(0)["thread"], "exec-*");
    EXPECT_EQ(all().at(0)["stack"][1]["line"], 42);
}

TEST_F(Findings, TheOnlyWorkingThreadIsNoHog) {
    start("G1");
    for (int i = 1; i <= 10; ++i) collect(young(i * 1s, 450ms));
    allocate(10s, {{"main", 1000}, {"Signal Dispatcher", 1}});
    EXPECT_THAT(names(), ElementsAre("costly-gc"));
    EXPECT_EQ(all().at(0)["figures"]["kind"], "young: Allocation Failure");
}

TEST_F(Findings, AFinalizerBacklogOutranksTheGrowthThatItCauses) {
    start("Serial");
    leak_for(60);
    feed(MemoryUse(60s).pending_finalizers(800'000));
    EXPECT_THAT(names(), ElementsAre("slow-references", "heap-growth"));
    EXPECT_EQ(all().at(0)["severity"], "fatal");
}

TEST_F(Findings, DirectMemoryIsNoCallToRemove) {
    start("G1");
    feed(MemoryUse().direct_bytes(32 * mb).direct_limit_bytes(32 * mb));
    for (int i = 1; i <= 10; ++i)
        collect(full(i * 1s, 30ms, 20, 20).trigger(Trigger::external_memory).requester("net"), cart);
    EXPECT_THAT(names(), ElementsAre("direct-memory"));
    EXPECT_EQ(flags(), R"(["-XX:MaxDirectMemorySize=256m"])"_json);
    EXPECT_EQ(all().at(0)["stack"][1]["line"], 42);
}

TEST_F(Findings, ToolsAndCriticalSectionsNameTheirThreads) {
    start("G1");
    for (int i = 1; i <= 10; ++i) {
        feed(Stop(i * 1s).duration(90ms).operation("ThreadDump").requester("poller"),
             Stall(i * 1s).duration(60ms).reason(StallReason::critical_section).thread("main").holder("zip"));
    }
    EXPECT_THAT(names(), ElementsAre("tool-stops", "gc-locker"));
    EXPECT_EQ(all().at(0)["thread"], "poller");
    EXPECT_EQ(all().at(1)["thread"], "zip");
}

TEST_F(Findings, TheWholeStopOfAHeapDumpIsTheTools) {
    start("G1");
    collect(young(10s, 290ms).trigger(Trigger::tool).cause("Heap Dump Initiated GC").stopped(1540ms).blocked(600ms));
    feed(ProcessEnd(20s));
    EXPECT_THAT(names(), ElementsAre("tool-stops"));
    EXPECT_EQ(all().at(0)["cost_ms"], 1540);
}

TEST_F(Findings, SerialIsBlamedOnlyIfTheJvmChoseIt) {
    for (const Chooser chooser : {Chooser::runtime, Chooser::user}) {
        const std::array settings{GcSetting().name("UseSerialGC").number(1).chosen_by(chooser)};
        feed(ProcessStart()
                 .id(static_cast<int>(chooser))
                 .runtime("HotSpot")
                 .collector("Serial")
                 .processors(1)
                 .settings(settings));
        for (int i = 1; i <= 10; ++i) collect(young(i * 1s, 150ms));
        feed(ProcessEnd(10s));
    }
    EXPECT_THAT(names(), ElementsAre("default-serial"));
}

TEST_F(Findings, CollectionsThatFreeNextToNothingAreFutile) {
    start("CPython");
    for (int i = 1; i <= 10; ++i) {
        collect(PauseEnd(i * 1s).cycle(2 * i).duration(100ms).freed_objects(3));
        collect(PauseEnd(i * 1s + 90ms).cycle(2 * i + 1).duration(80ms).freed_objects(400'000));
    }
    EXPECT_THAT(names(), ElementsAre("futile-collections"));
    EXPECT_EQ(all().at(0)["cost_ms"], 1000);
    // Nothing shows what the dead cycles hold.
    EXPECT_FALSE(all().at(0).contains("remedy"));
}

struct Thresholds : Findings {
    std::string remedy_for(std::int64_t threshold, std::int64_t freed_each_time) {
        start("CPython", {GcSetting().name("threshold0").number(threshold)});
        for (int i = 1; i <= 100; ++i) {
            PauseEnd ended = PauseEnd(i * 200ms).cycle(i).duration(100ms).trigger(Trigger::allocation);
            collect(ended.freed_objects(3).freed_malloc_bytes(freed_each_time));
        }
        return all().at(0).value("/remedy/code"_json_pointer, "");
    }
};

TEST_F(Thresholds, AreRaisedIfLittleGarbageWouldWait) { EXPECT_EQ(remedy_for(700, 0), "gc.set_threshold(100000)"); }

TEST_F(Thresholds, AreNeverLowered) { EXPECT_EQ(remedy_for(200000, 0), "gc.set_threshold(2000000)"); }

TEST_F(Thresholds, StayIfDeadCyclesHoldMuch) { EXPECT_EQ(remedy_for(700, 5 * mb), ""); }

TEST_F(Findings, APauseIsBlockedOnlyIfItCouldNotRun) {
    start("G1");
    for (int i = 1; i <= 10; ++i) {
        collect(young(i * 1s, 60ms).gc_cpu(2ms).blocked(55ms).cpu_wait(1ms));
        collect(young(i * 1s + 500ms, 60ms).gc_cpu(2ms).blocked(0ms).cpu_wait(58ms));
    }
    EXPECT_THAT(names(), ElementsAre("blocked-pause"));
    EXPECT_EQ(all().at(0)["cost_ms"], 550);
}

TEST_F(Findings, ABadHalfMinuteIsFoundInAnIdleHour) {
    start("G1");
    for (int i = 0; i < 30; ++i) collect(young(1002s + i * 1s, 210ms));
    feed(ProcessEnd(1h));
    EXPECT_THAT(names(), ElementsAre("costly-gc"));
    EXPECT_NEAR(all().at(0)["from_ms"], 1'001'500, 500);
}

TEST_F(Findings, TheFiguresOfABadStretchAreThoseOfTheTimeThatItNames) {
    start("G1");
    // Half of each second from 101 to 134, and a tenth more from 103 to 133.
    for (int i = 102; i <= 134; ++i) collect(young(i * 1s, i > 103 && i <= 133 ? 600ms : 500ms));
    feed(ProcessEnd(1h));
    const json finding = all().at(0);
    EXPECT_EQ(finding["from_ms"], 101'500);
    EXPECT_EQ(finding["to_ms"], 134'000);
    EXPECT_EQ(finding["cost_ms"], 30 * 600 + 3 * 500);
    EXPECT_THAT(finding.value("evidence", ""), HasSubstr("stopped for 19.5 s (60% of the time)"));
    EXPECT_THAT(finding.value("evidence", ""),
                HasSubstr("worst 30 s of this stretch, the program was stopped for 60.0%"));
    EXPECT_THAT(text.finish(), HasSubstr("in the 32.5 s from 101.500s"));
}

TEST_F(Findings, ABadStartDoesNotTakeInAPauseOfMinutesLater) {
    start("G1");
    for (int i = 1; i <= 20; ++i) collect(young(i * 1s, 400ms));
    collect(young(200s, 400ms));
    feed(ProcessEnd(1h));
    EXPECT_EQ(all().at(0)["to_ms"], 30'000);
    EXPECT_EQ(all().at(0)["cost_ms"], 20 * 400);
}

TEST_F(Findings, AStretchThatIsAllStopsIsNotTakenForOneStop) {
    start("G1");
    for (int i = 101; i <= 140; ++i) collect(young(i * 1s, 1s - 1ms));
    feed(ProcessEnd(1h));
    EXPECT_THAT(all().at(0).value("evidence", ""), HasSubstr("(100% of the time)"));
}

TEST_F(Findings, MetaspaceThatWasMeasuredOnceIsNotSaidToHaveChanged) {
    start("CMS");
    collect(full(10s, 2s, 500, 400).trigger(Trigger::metadata));
    feed(MemoryUse(10s).metadata_bytes(284 * mb), ProcessEnd(20s));
    EXPECT_THAT(all().at(0).value("evidence", ""), testing::EndsWith("Metaspace held up to 284.0 MB."));
}

TEST_F(Findings, OneLongStopIsFoundInAnIdleDay) {
    start("G1");
    collect(young(1h, 1s));
    for (int i = 2; i < 24; ++i) collect(young(i * 1h, 100ms));
    feed(ProcessEnd(24h));
    EXPECT_THAT(names(), ElementsAre("costly-gc"));
    EXPECT_EQ(all().at(0)["worst_at_ms"], 3'599'000);
    EXPECT_EQ(all().at(0)["cost_ms"], 1000);
}

TEST_F(Findings, ForAnyStopsTheLedgerAddsUpAndLargeHarmHasAFinding) {
    std::mt19937 random(1);
    const auto up_to = [&](Ns most) {
        return Ns(std::uniform_int_distribution<std::int64_t>(1, most.count())(random));
    };
    std::vector<std::pair<double, bool>> expected;
    for (int id = 1; id <= 200; ++id) {
        data.feed(ProcessStart().id(id).collector("G1").heap_max_bytes(1024 * mb), CpuSample());
        const Ns longest = up_to(600ms);
        std::vector<Interval> stops;
        Ns now{};
        for (int i = 0; i < 100; ++i) {
            const Ns from = now + up_to(i / 30 == id % 5 ? 1s : 10s);
            const auto [reaching, work, rest] = std::tuple(up_to(longest / 4), up_to(longest), up_to(longest / 4));
            now = from + reaching + work + rest;
            stops.push_back({from, now});
            const std::array phases{PausePhase().role(PhaseRole::references).duration(up_to(work))};
            PauseEnd ended =
                pause(now - rest, work, random() % 4 == 0 ? Scope::global : Scope::local, 1000, random() % 1000);
            ended.trigger(static_cast<Trigger>(random() % 8))
                .evacuation_failed(random() % 9 == 0)
                .phases(phases)
                .blocked(up_to(work) / 4);
            if (random() % 5 == 0) {
                data.feed(Stop(now).duration(now - from).time_to_stop(reaching));
            } else {
                data.feed(ended.time_to_stop(reaching).stopped_from(from).stopped(now - from),
                          CardCleaning(now - rest).cards(random() % 20'000).duration(up_to(work)));
            }
        }
        data.feed(ProcessEnd(now));
        const auto within = [&](Ns from, Ns to) {
            Ns sum{};
            for (const Interval& stop : stops) sum += std::max(std::min(stop.to, to) - std::max(stop.from, from), Ns{});
            return sum;
        };
        const bool large = std::any_of(stops.begin(), stops.end(),
                                       [&](const Interval& stop) { return within(stop.to - 30s, stop.to) >= 6s; });
        expected.emplace_back(in_ms(within({}, now)), large);
    }
    const auto verdicts = records_of<json>(data.finish(), "verdict");
    ASSERT_EQ(verdicts.size(), expected.size());
    for (std::size_t index = 0; index < verdicts.size(); ++index) {
        double sum = 0;
        for (const json& line : verdicts[index]["ledger"]) sum += line.value("stopped_ms", 0.0);
        EXPECT_NEAR(sum, expected[index].first, 0.02) << index;
        EXPECT_TRUE(!expected[index].second || verdicts[index]["findings"] > 0) << index;
    }
    EXPECT_GT(std::count_if(expected.begin(), expected.end(), [](auto& each) { return each.second; }), 50);
}

}  // namespace
