// The plugin sizing, on made-up runs whose cost at any size can be counted.
#include <nlohmann/json.hpp>
#include <random>

#include "shipped.hpp"

namespace {

using namespace gctap;
using namespace gctap::test;
using nlohmann::json;

constexpr std::int64_t mb = 1 << 20;

/// A program with steady live data, under a collector that traces all of it each time that the heap is full.
struct Steady {
    std::int64_t live;
    std::int64_t bytes_per_s;
    Ns pause;

    Ns running(std::int64_t heap) const { return 1'000'000us * (heap - live) / bytes_per_s; }
    double stopped_percent(std::int64_t heap) const { return 100 * in_ms(pause) / in_ms(pause + running(heap)); }
};

struct SizingPlugin : BothForms {
    SizingPlugin() : BothForms("sizing") {}

    void start(const char* runtime, const char* collector, std::int64_t heap, std::vector<GcSetting> settings = {}) {
        heap_ = heap;
        ProcessStart process = ProcessStart().id(1).pid(7).runtime(runtime).collector(collector).processors(2);
        feed(process.heap_max_bytes(heap).settings(settings));
    }

    void collect(Ns after, Ns duration, Scope scope, std::int64_t before, std::int64_t used) {
        now_ += after + duration;
        PauseEnd pause = PauseEnd(now_).cycle(cycles_).duration(duration).scope(scope).trigger(Trigger::allocation);
        CycleEnd cycle = CycleEnd(now_).cycle(cycles_++).duration(duration).scope(scope).trigger(Trigger::allocation);
        feed(pause.heap_before_bytes(before).heap_used_bytes(used).heap_committed_bytes(heap_), cycle);
    }

    /// Young collections a second apart, after each of which the heap holds `first` and `more` for each one before.
    void run(int seconds, std::int64_t first, std::int64_t more = 0, int global_every = 0) {
        for (int i = 0; i < seconds; ++i) {
            const bool is_global = global_every > 0 && i % global_every == global_every - 1;
            collect(1s, 5ms, is_global ? Scope::global : Scope::local, first + i * more + 200 * mb, first + i * more);
        }
    }

    void end(Ending ending) { feed(ProcessEnd(now_).ending(ending)); }
    std::vector<json> sizes() { return records_of<json>(data.finish(), "size"); }
    json verdict() { return records_of<json>(data.finish(), "sizing").at(0); }
    json recommended() {
        std::vector<json> all = sizes();
        std::erase_if(all, [](const json& size) { return !size["recommended"]; });
        return all.size() == 1 ? all[0] : json();
    }

    std::int64_t heap_ = 0;
    std::int64_t cycles_ = 0;
    Ns now_{};
};

TEST(Sizing, MatchesTheCountedCostOfACollectorWithoutGenerations) {
    std::mt19937 random(3);  // NOLINT(cert-msc*)
    for (int round = 0; round < 30; ++round) {
        const auto between = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
        const Steady program{between(20, 500) * mb, between(50, 2000) * mb, between(2, 40) * 1ms};
        const std::int64_t heap = program.live * between(4, 12);
        TestHost host(shipped("sizing"), GCTAP_FORMAT_JSON);
        host.feed(ProcessStart().id(1).runtime("Go").processors(2));
        Ns now{};
        for (int cycle = 0; cycle < 1000; ++cycle) {
            now += program.running(heap) + program.pause;
            host.feed(PauseEnd(now)
                          .cycle(cycle)
                          .duration(program.pause)
                          .scope(Scope::global)
                          .heap_before_bytes(heap)
                          .heap_used_bytes(program.live),
                      CycleEnd(now).cycle(cycle).duration(program.pause).scope(Scope::global).heap_goal_bytes(heap));
        }
        host.feed(ProcessEnd(now));
        const std::vector<json> sizes = records_of<json>(host.finish(), "size");
        ASSERT_GE(sizes.size(), 4U);
        for (const json& size : sizes) {
            const std::int64_t bytes = size["heap_bytes"];
            ASSERT_GT(bytes, program.live);
            if (bytes < program.live / 20 * 21) continue;
            const double counted = program.stopped_percent(bytes);
            ASSERT_NEAR(size["stopped_percent"], counted, 0.01 * counted + 0.001) << round << ' ' << size;
            ASSERT_TRUE(!size["recommended"] || (counted <= 5.05 && bytes >= program.live / 10 * 13)) << round;
        }
    }
}

TEST_F(SizingPlugin, GivesTheRatesTheCostsAndTheRuntimesOwnSettings) {
    start("HotSpot", "Serial", 1024 * mb);
    run(100, 60 * mb, 0, 10);
    end(Ending::detached);
    EXPECT_EQ(verdict()["most_live_bytes"], 60 * mb);
    EXPECT_NEAR(verdict()["allocation_bytes_per_s"], (100.0 * 200 + 60) * mb / 100.5, 1);
    EXPECT_EQ(verdict()["collections"],
              R"([{"kind":"young","count":90,"mean_ms":5},{"kind":"global","count":10,"mean_ms":5}])"_json);
    // Two thirds of it are the old generation, which must hold 78 MB.
    EXPECT_EQ(recommended()["flags"], R"(["-Xms128m","-Xmx128m"])"_json);
    EXPECT_EQ(sizes().back()["today"], true);
    EXPECT_NEAR(sizes().back()["stopped_percent"], 100 * 5 / 1005.0, 0.001);
    EXPECT_FALSE(recommended().contains("memory_limit_bytes"));
    EXPECT_THAT(text.finish(), HasSubstr("  Recommended: -Xms128m -Xmx128m\n"));
    EXPECT_THAT(text.finish(), HasSubstr("There is no container limit"));
}

TEST_F(SizingPlugin, TheContainerLimitHoldsTheHeapAndWhatIsOutsideIt) {
    start("Node", "V8", 4144 * mb, {GcSetting().name("max-old-space-size").number(4096 * mb)});
    const std::array parts{ResidentPart().part(MemoryPart::heap).bytes(900 * mb),
                           ResidentPart().part(MemoryPart::malloc).bytes(300 * mb),
                           ResidentPart().part(MemoryPart::files).bytes(500 * mb)};
    feed(ResidentMemory().resident_bytes(1700 * mb).file_bytes(500 * mb).parts(parts));
    run(100, 90 * mb, 0, 10);
    end(Ending::detached);
    EXPECT_EQ(recommended()["flags"], R"(["--max-old-space-size=128"])"_json);
    // The old space, the young generation of 48 MB and their tables come to 185 MB, and 64 MB of files count.
    EXPECT_EQ(recommended()["memory_limit_bytes"], 624 * mb);
}

TEST_F(SizingPlugin, AFixedYoungGenerationKeepsItsShare) {
    start("HotSpot", "Parallel", 1024 * mb, {GcSetting().name("MaxNewSize").number(512 * mb).chosen_by(Chooser::user)});
    run(100, 60 * mb, 0, 10);
    end(Ending::detached);
    EXPECT_EQ(recommended()["flags"], R"(["-Xms160m","-Xmx160m","-Xmn80m"])"_json);
}

TEST_F(SizingPlugin, WithoutAGlobalCycleTheUseIsOnlyAnUpperBound) {
    start("HotSpot", "G1", 2048 * mb);
    run(100, 300 * mb);
    end(Ending::detached);
    EXPECT_GT(recommended()["heap_bytes"], 390 * mb);
    // All of it may be garbage, so the range begins at the smallest size that is ever recommended.
    EXPECT_EQ(verdict()["least_heap_bytes"], 16 * mb);
    EXPECT_THAT(text.finish(), HasSubstr("Up to 300.0 MB survived"));
}

TEST_F(SizingPlugin, WhatPilesUpAfterAMarkingThatFoundOnlyGarbageIsNotTakenToBeAlive) {
    start("HotSpot", "G1", 2048 * mb);
    for (int round = 0; round < 20; ++round) {
        collect(1s, 5ms, Scope::local, 950 * mb, 900 * mb);
        feed(CycleEnd(now_ += 10ms).cycle(cycles_++).scope(Scope::global).concurrent(true).heap_used_bytes(30 * mb));
        collect(1s, 5ms, Scope::local, 1100 * mb, 1000 * mb);
        collect(1s, 5ms, Scope::local, 1950 * mb, 1900 * mb);
        collect(10ms, 5ms, Scope::global, 1900 * mb, 30 * mb);
    }
    end(Ending::detached);
    EXPECT_LT(verdict()["most_live_bytes"], 100 * mb);
}

TEST_F(SizingPlugin, AConcurrentCycleGivesNoLowerBoundOnTheLiveData) {
    start("HotSpot", "ZGC", 1024 * mb);
    for (int i = 1; i <= 20; ++i) {
        CycleEnd cycle = CycleEnd(i * 1s).cycle(i).duration(100ms).scope(Scope::global).concurrent(i != 10);
        feed(cycle.heap_before_bytes(500 * mb)
                 .heap_used_bytes((i != 10 ? 60 : 25) * mb)
                 .heap_committed_bytes(1024 * mb));
    }
    feed(ProcessEnd(21s));
    EXPECT_EQ(verdict()["least_live_bytes"], 25 * mb);
    EXPECT_EQ(verdict()["most_live_bytes"], 60 * mb);
}

TEST_F(SizingPlugin, MakesRoomForALargeObjectThatNoCollectionSaw) {
    start("HotSpot", "G1", 2048 * mb);
    feed(AllocationSample().bytes(150 * mb).object_bytes(150 * mb));
    run(100, 10 * mb, 0, 10);
    end(Ending::detached);
    EXPECT_EQ(verdict()["most_live_bytes"], 160 * mb);
    EXPECT_GT(recommended()["heap_bytes"], 208 * mb);
}

TEST_F(SizingPlugin, FewCollectionsLeaveRoomForABurstBetweenThem) {
    start("HotSpot", "Serial", 700 * mb);
    run(6, 10 * mb);
    end(Ending::exited);
    // Half of the 200 MB between two of them must fit in the old generation.
    EXPECT_EQ(recommended()["heap_bytes"], 192 * mb);
    EXPECT_LT(verdict()["least_heap_bytes"], 64 * mb);
}

TEST_F(SizingPlugin, RefusesCyclesWhosePausesAreUnknown) {
    start("OpenJ9", "metronome", 64 * mb);
    for (int i = 1; i <= 9; ++i)
        feed(CycleEnd(i * 1s).cycle(i).scope(Scope::global).heap_before_bytes(60 * mb).heap_used_bytes(20 * mb));
    EXPECT_THAT(verdict()["reason"].get<std::string>(), HasSubstr("does not show the pauses"));
}

TEST_F(SizingPlugin, RefusesALeak) {
    start("HotSpot", "Serial", 1024 * mb);
    run(60, 10 * mb, 10 * mb, 10);
    end(Ending::exited);
    EXPECT_THAT(sizes(), testing::IsEmpty());
    EXPECT_THAT(text.finish(), HasSubstr("No size is recommended. It keeps growing, as a leak does"));
}

TEST_F(SizingPlugin, RefusesGrowthThatHasNotEnded) {
    start("HotSpot", "G1", 4096 * mb);
    run(20, 10 * mb, 5 * mb);
    end(Ending::detached);
    EXPECT_THAT(verdict()["reason"].get<std::string>(), HasSubstr("still growing, from 55.0 MB to 105.0 MB"));
}

TEST_F(SizingPlugin, SizesAProgramThatGrewUntilItsWorkWasDone) {
    start("HotSpot", "G1", 4096 * mb);
    run(20, 10 * mb, 5 * mb);
    end(Ending::exited);
    EXPECT_GT(recommended()["heap_bytes"], 105 * mb / 10 * 13);
    EXPECT_THAT(text.finish(), HasSubstr("for this much work and no more"));
}

TEST_F(SizingPlugin, RefusesARunThatRanOutOfMemory) {
    start("HotSpot", "G1", 1024 * mb);
    run(20, 60 * mb);
    feed(OutOfMemory(now_).memory(MemoryKind::heap));
    end(Ending::exited);
    EXPECT_THAT(verdict()["reason"].get<std::string>(), HasSubstr("ran out of memory"));
}

TEST_F(SizingPlugin, SaysThatARuntimeHasNoHeapSizeAndStillGivesALimit) {
    start("CPython", "CPython", 0);
    feed(ResidentMemory(1s).resident_bytes(100 * mb).peak_resident_bytes(180 * mb),
         ProcessEnd(2s).ending(Ending::exited));
    EXPECT_THAT(verdict()["reason"].get<std::string>(), HasSubstr("CPython has no heap size to set"));
    EXPECT_EQ(verdict()["memory_limit_bytes"], 208 * mb);
}

TEST_F(SizingPlugin, ALongRunTakesNoMoreMemory) {
    start("HotSpot", "G1", 1024 * mb);
    expect_flat_memory(data, 20'000,
                       [&](int i) { collect(1s, 5ms, i % 9 == 0 ? Scope::global : Scope::local, 200 * mb, 60 * mb); });
}

}  // namespace
