#include <nlohmann/json.hpp>

#include "shipped.hpp"

namespace {

using namespace gctap;
using namespace gctap::test;
using nlohmann::json;
using testing::ElementsAre;

/// The plain process has 2 processors.
struct MmuPlugin : BothForms {
    MmuPlugin() : BothForms("mmu") {}

    static CpuSample cpu(Ns time, Ns gc, Ns mutators) { return CpuSample(time).gc_cpu(gc).mutator_cpu(mutators); }
    void end(const CycleEnd& cycle, Ns gc, Ns mutators) {
        feed(cpu(cycle.time(), gc, mutators).at(Moment::end).cycle(cycle.cycle()), cycle);
    }
    std::vector<std::string> cycle_lines() { return lines_of(text.output(), "At end"); }
};

TEST_F(MmuPlugin, APeriodRunsFromTheEndOfTheCycleBefore) {
    feed(cpu(0s, 7s, 7s));
    end(CycleEnd(1s).cycle(1).kind("young").title("Concurrent Young GC"), 7200ms, 8s);
    end(CycleEnd(1500ms).cycle(2).kind("full"), 7700ms, 8100ms);
    EXPECT_EQ(text.output(),
              "mmu: end of cycle 1 (young) at 1.000s, pid 4242\n"
              "At end of Concurrent Young GC: GCU: 10.0%, MU: 50.0% during period of 1.000s\n"
              "mmu: end of cycle 2 (full) at 1.500s, pid 4242\n"
              "At end of full: GCU: 50.0%, MU: 10.0% during period of 0.500s\n");
    const json first = records_of<json>(data.output(), "cycle").at(0);
    EXPECT_EQ(first["kind"], "Concurrent Young GC");
    EXPECT_EQ(first["gcu_percent"], 10);
    EXPECT_EQ(first["mu_percent"], 50);
    EXPECT_EQ(first["period_ms"], 1000);
}

TEST(Mmu, TheFirstPeriodBeginsWithTheProcessUnlessCyclesWentUnseen) {
    for (const auto& [unobserved, line] : {std::pair{0, "GCU: 10.0%, MU: 30.0% during period of 1.000s"},
                                           std::pair{3, "GCU: 20.0%, MU: 10.0% during period of 0.500s"}}) {
        TestHost mmu(shipped("mmu"));
        mmu.feed(ProcessStart(500ms).processors(2).unobserved_cycles(unobserved), MmuPlugin::cpu(500ms, 0s, 500ms),
                 MmuPlugin::cpu(1s, 200ms, 600ms).at(Moment::end).cycle(0), CycleEnd(1s).cycle(0));
        EXPECT_THAT(mmu.output(), HasSubstr(line));
    }
}

TEST_F(MmuPlugin, OldMarkingIsDividedByTheProcessorCountAndStartsNoPeriod) {
    feed(cpu(0s, 0s, 0s));
    end(CycleEnd(1s).cycle(1).title("Concurrent Bootstrap GC"), 0s, 1s);
    end(CycleEnd(1050ms).cycle(1).outcome(Outcome::increment), 40ms, 1050ms);
    end(CycleEnd(1100ms).cycle(2).outcome(Outcome::increment), 80ms, 1100ms);
    end(CycleEnd(1500ms).cycle(3).outcome(Outcome::last_increment), 300ms, 1500ms);
    end(CycleEnd(3s).cycle(4).title("Mixed Concurrent GC"), 400ms, 3s);
    const std::string subsumed = "s (totals to be subsumed in next gc report)";
    EXPECT_THAT(cycle_lines(),
                ElementsAre("At end of Concurrent Bootstrap GC: GCU: 0.0%, MU: 50.0% during period of 1.000s",
                            "At end of OLD marking increment: GCU: 40.0%, MU: 50.0% for duration 0.100" + subsumed,
                            "At end of last OLD marking increment: GCU: 30.0%, MU: 50.0% for duration 0.500" + subsumed,
                            "At end of Mixed Concurrent GC: GCU: 10.0%, MU: 50.0% during period of 2.000s"));
}

TEST_F(MmuPlugin, ADegeneratedCycleThatBecameFullIsReportedOnce) {
    feed(cpu(0s, 0s, 0s));
    end(CycleEnd(1s).cycle(1).title("Degenerated Young GC").outcome(Outcome::abandoned), 1s, 0s);
    end(CycleEnd(2s).cycle(2).title("Full GC"), 2s, 0s);
    EXPECT_THAT(cycle_lines(), ElementsAre("At end of Full GC: GCU: 50.0%, MU: 0.0% during period of 2.000s"));
}

TEST_F(MmuPlugin, APeriodOfZeroLengthDoesNotDivideByZero) {
    feed(cpu(0s, 0s, 0s));
    end(CycleEnd(0s).kind("young"), 1ms, 0s);
    EXPECT_THAT(cycle_lines(), ElementsAre("At end of young: not known, as no time has passed"));
    EXPECT_FALSE(records_of<json>(data.output(), "cycle").at(0).contains("gcu_percent"));
}

TEST_F(MmuPlugin, CpuTimeOfAnEndedGcThreadIsNotChargedToMutators) {
    const std::array ended{Thread().id(1).role(ThreadRole::gc).ended(true)};
    feed(cpu(0s, 0s, 0s), Threads(500ms).at(Moment::tick).threads(ended));
    end(CycleEnd(1s).kind("young"), 1s, 0s);
    EXPECT_THAT(cycle_lines(), ElementsAre(HasSubstr("GCU: 50.0%, MU: 0.0%")));
}

TEST_F(MmuPlugin, ThePeriodicSampleKeepsItsOwnBaselineAndFollowsTheQuota) {
    feed(cpu(0s, 0s, 0s), cpu(1s, 0s, 1s).at(Moment::tick), Tick(1s));
    end(CycleEnd(2s), 100ms, 2s);
    feed(cpu(5s, 250ms, 4s).at(Moment::tick), Tick(5s), cpu(10s, 500ms, 6s).at(Moment::tick).processors(0.5),
         Tick(10s));
    EXPECT_THAT(lines_of(text.output(), "Periodic"),
                ElementsAre("Periodic Sample: GCU = 2.500%, MU = 40.000% during most recent 5.0s",
                            "Periodic Sample: GCU = 10.000%, MU = 80.000% during most recent 5.0s"));
    EXPECT_EQ(records_of<json>(data.output(), "sample").at(1)["mu_percent"], 80);
    EXPECT_THAT(text.tick_periods(), ElementsAre(5s));
}

TEST_F(MmuPlugin, CountsAllStoppedTimeApartFromGcWork) {
    feed(PauseEnd(100ms).duration(1ms).time_to_stop(3ms), Stop(110ms).duration(2ms), ProcessEnd(500ms));
    EXPECT_THAT(
        lines_of(text.output(), "MMU"),
        ElementsAre("MMU: 2ms/0.0%, 5ms/20.0%, 10ms/60.0%, 20ms/70.0%, 50ms/88.0%, 100ms/94.0%",
                    "MMU (GC work only): 2ms/50.0%, 5ms/80.0%, 10ms/90.0%, 20ms/95.0%, 50ms/98.0%, 100ms/99.0%"));
    EXPECT_THAT(text.output(), HasSubstr("Worst windows: 2ms from 0.098s, 5ms from 0.095s,"));
    EXPECT_EQ(
        records_of<json>(data.output(), "mmu").at(0)["windows"][1],
        R"({"window_ms":5,"percent":20,"worst_from_ms":95,"gc_only_percent":80,"gc_only_worst_from_ms":95})"_json);
}

TEST_F(MmuPlugin, ReportsWindowsOnTheTimerWithoutCpuSamples) {
    feed(Unavailable().name("cpu_sample").reason("a log has none"), CycleEnd(1s), Tick(5s), Tick(10s));
    EXPECT_EQ(lines_of(text.output(), "MMU: 2ms/100.0%").size(), 2);
    EXPECT_THAT(text.output(), testing::StartsWith("mmu: cpu_sample is unavailable: a log has none\n"));
    EXPECT_THAT(text.output(), Not(HasSubstr("GCU")));
}

TEST_F(MmuPlugin, ClaimsNoFigureThatItsHooksCannotGive) {
    feed(Unavailable().name("stop"), Lost(1s).count(4), Tick(5s), Unavailable(6s).name("pause_end"));
    EXPECT_THAT(lines_of(text.finish(), "MMU"), ElementsAre(HasSubstr("GC work only")));
    EXPECT_THAT(text.output(), HasSubstr("4 events or lines were missed"));
    const auto records = records_of<json>(data.finish(), "mmu");
    ASSERT_EQ(records.size(), 1);
    EXPECT_EQ(records[0]["windows"][0], R"({"window_ms":2,"gc_only_percent":100})"_json);
}

TEST_F(MmuPlugin, StaysFlatWhenCycleEndsAreLost) {
    expect_flat_memory(text, 5000, [&](int i) {
        text.feed(cpu(i * 10ms, 0s, 0s).at(Moment::start).cycle(i), PauseEnd(i * 10ms).duration(1ms));
    });
}

}  // namespace
