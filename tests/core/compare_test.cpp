#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <sstream>

#include "compare/conclusion.h"
#include "compare/side.h"
#include "compare/tune_report.h"
#include "system/error.h"

namespace gctap::compare {
namespace {

using testing::ElementsAre;
using Values = std::vector<double>;

Values exponentials(Values values) {
    for (double& value : values) value = std::exp(value);
    return values;
}

// The data of Cushny and Peebles from Student's paper of 1908. The pooled 95% interval is 1.58 ± 1.783874.
TEST(RatioInterval, MatchesStudentsSleepData) {
    const auto interval = ratio_interval(exponentials({0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0}),
                                         exponentials({1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4}), 0.025)
                              .value_or(RatioInterval{});
    EXPECT_NEAR(std::log(interval.low), -0.203874, 1e-6);
    EXPECT_NEAR(std::log(interval.high), 3.363874, 1e-6);
}

TEST(RatioInterval, MatchesTablesOfTForFewRuns) {
    const auto log_of_high = [](const Values& before, const Values& after, double risk) {
        return std::log(ratio_interval(exponentials(before), exponentials(after), risk).value_or(RatioInterval{}).high);
    };
    // The pooled variance is 1 in each case.
    EXPECT_NEAR(log_of_high({1, 2, 3}, {3, 4, 5}, 0.025), 2 + 2.776 * std::sqrt(2.0 / 3), 1e-3);
    EXPECT_NEAR(log_of_high({1, 2, 3}, {3, 4, 5}, 0.005), 2 + 4.604 * std::sqrt(2.0 / 3), 1e-3);
    EXPECT_NEAR(log_of_high({1, 2, 3}, {4}, 0.025), 2 + 4.303 * std::sqrt(4.0 / 3), 1e-3);
    EXPECT_FALSE(ratio_interval(Values{1, 2}, Values{3}, 0.025));
}

Verdict verdict(const Values& before, const Values& after) { return judge(before, after, {.difference = 1}).verdict; }

TEST(Judge, NeedsAChangeThatIsBothCertainAndLargeEnough) {
    EXPECT_EQ(verdict({99, 100, 101}, {149, 150, 151}), Verdict::worse);
    EXPECT_EQ(verdict({149, 150, 151}, {99, 100, 101}), Verdict::better);
    EXPECT_EQ(verdict({100, 100, 100}, {105, 105, 105}), Verdict::same);
    EXPECT_EQ(verdict({0.1, 0.1, 0.1}, {0.9, 0.9, 0.9}), Verdict::same);
    EXPECT_EQ(verdict({60, 100, 140}, {90, 150, 210}), Verdict::unclear);
    EXPECT_EQ(verdict({60, 100, 140}, {60, 100, 140}), Verdict::unclear);
}

TEST(Judge, TakesZeroAsAValue) {
    EXPECT_EQ(verdict({0, 0, 0}, {0, 0, 0}), Verdict::same);
    EXPECT_EQ(verdict({0, 0, 0}, {20, 30, 40}), Verdict::worse);
    EXPECT_EQ(verdict({0, 0, 0}, {0, 0, 40}), Verdict::unclear);
    EXPECT_FALSE(judge(Values{0, 0, 0}, Values{20, 30, 40}, {.difference = 1}).interval);
}

TEST(Judge, BelievesOnlyALargeChangeWithoutRepeats) {
    EXPECT_EQ(verdict({100}, {110}), Verdict::same);
    EXPECT_EQ(verdict({100}, {150}), Verdict::unclear);
    EXPECT_EQ(verdict({100}, {200}), Verdict::worse);
    EXPECT_EQ(verdict({100}, {50}), Verdict::better);
    EXPECT_EQ(verdict({100}, {150, 350}), Verdict::unclear);
}

/// Three runs in which every figure of a recording scatters on its own, which is the worst case for false alarms.
Runs noisy_runs(std::mt19937& random, double scatter, double stopped) {
    std::lognormal_distribution noise(0.0, scatter);
    Runs runs(3, Measurement{.duration_ms = 1000});
    for (Measurement& run : runs) {
        for (const Figure& figure : std::span(figures).subspan(3)) {
            const double level = 10 * figure.least_difference * (figure.name == "stopped_percent" ? stopped : 1);
            run.values[figure.name] = figure.cost(level * noise(random));
        }
    }
    return runs;
}

int gate_failures_in_1000(double scatter, double stopped) {
    std::mt19937 random(1);
    int failures = 0;
    for (int i = 0; i < 1000; ++i) {
        const Runs before = noisy_runs(random, scatter, 1);
        failures += find_differences(before, noisy_runs(random, scatter, stopped), total_risk).worse().empty() ? 0 : 1;
    }
    return failures;
}

TEST(Gate, FailsUnchangedRunsAtMostOnceIn20HoweverNoisyTheyAre) {
    for (const double scatter : {0.02, 0.1, 0.5}) EXPECT_LE(gate_failures_in_1000(scatter, 1), 50) << scatter;
}

TEST(Gate, FindsHalfAsMuchStoppedTimeAgainIn19Of20AtAScatterOf8Percent) {
    EXPECT_GE(gate_failures_in_1000(0.08, 1.5), 950);
}

Runs thrice(std::map<std::string_view, double> values, double duration_ms = 1000) {
    return Runs(3, Measurement{.duration_ms = duration_ms, .values = std::move(values)});
}

TEST(Differences, ALongerRunMayHaveALongerPause) {
    const Runs before = thrice({{"pause_max_ms", 10}});
    const auto is_worse = [&](const Runs& after) {
        return !find_differences(before, after, total_risk).worse().empty();
    };
    EXPECT_TRUE(is_worse(thrice({{"pause_max_ms", 15}})));
    EXPECT_FALSE(is_worse(thrice({{"pause_max_ms", 15}}, 10'000)));
    EXPECT_TRUE(is_worse(thrice({{"pause_max_ms", 30}}, 10'000)));
}

TEST(Differences, FasterAllocationIsNoHarmInAProgramThatIsStoppedLess) {
    const auto worse = [](double stopped) {
        return find_differences(thrice({{"stopped_percent", 50}, {"allocation_bytes_per_s", 1e8}}),
                                thrice({{"stopped_percent", stopped}, {"allocation_bytes_per_s", 2e8}}), total_risk)
            .worse();
    };
    EXPECT_THAT(worse(50), ElementsAre("allocation_bytes_per_s"));
    EXPECT_THAT(worse(5), ElementsAre());
}

TEST(Differences, AFindingMustBeInMostRunsAndOnlyAFatalOneFailsTheGate) {
    Runs before = thrice({});
    Runs after = thrice({});
    before[0].findings["a-went"] = before[1].findings["a-went"] = after[0].findings["b-once"] = {};
    for (Measurement& run : after) run.findings.insert({{"c-came", {}}, {"d-fatal", {.fatal = true}}});
    const Differences differences = find_differences(before, after, total_risk);
    std::vector<std::string_view> changes;
    for (const FindingChange& finding : differences.findings) changes.push_back(finding.change);
    EXPECT_THAT(changes, ElementsAre("went", "unclear", "came", "came"));
    EXPECT_THAT(differences.worse(), ElementsAre("d-fatal"));
}

TEST(Differences, AFindingThatTurnsFatalInAnyProcessOfAnyRunFailsTheGate) {
    Runs before = thrice({});
    for (Measurement& run : before) run.findings["heap-growth"] = {};
    Runs after = before;
    after[1].add({.duration_ms = 1000, .findings = {{"heap-growth", {.fatal = true}}}});
    EXPECT_THAT(find_differences(before, after, total_risk).worse(), ElementsAre("heap-growth"));
    EXPECT_THAT(find_differences(after, after, total_risk).worse(), ElementsAre());
    EXPECT_THAT(find_differences(after, before, total_risk).worse(), ElementsAre());
}

std::vector<std::string> conclusion(const Runs& before, const Runs& after) {
    return conclusion_of(find_differences(before, after, total_risk), true).sentences;
}

TEST(Conclusion, StoppedTimeDecidesAndWhatIsWorseIsThePrice) {
    const Runs small = thrice({{"stopped_percent", 12}, {"max_resident_bytes", 100 * megabyte}});
    const Runs large = thrice({{"stopped_percent", 2}, {"max_resident_bytes", 300 * megabyte}});
    EXPECT_THAT(conclusion(small, large),
                ElementsAre("After is better.", "What after gains: Stopped from 12.00% to 2.00%.",
                            "The price: Peak memory from 100.0 MB to 300.0 MB."));
    EXPECT_THAT(conclusion(large, small),
                ElementsAre("Before is better.", "What after loses: Stopped from 2.00% to 12.00%.",
                            "What it gains for that: Peak memory from 300.0 MB to 100.0 MB."));
    EXPECT_THAT(conclusion(small, small), ElementsAre("No figure differs by enough to matter."));
}

TEST(Conclusion, StallsInPlaceOfStopsAreNoWin) {
    EXPECT_EQ(conclusion(thrice({{"stopped_percent", 12}, {"stall_percent", 0}}),
                         thrice({{"stopped_percent", 1}, {"stall_percent", 30}}))[0],
              "Neither side is better in all.");
}

TEST(Conclusion, ANewLeakOutweighsAnyGainBeforeItIsFatal) {
    Runs after = thrice({{"stopped_percent", 2}});
    for (Measurement& run : after) run.findings["memory-growth"] = {.unbounded = true};
    EXPECT_THAT(
        conclusion(thrice({{"stopped_percent", 12}}), after),
        ElementsAre("Before is better.", "What after loses: memory-growth, which may be a leak, is new.", testing::_));
}

TEST(Conclusion, OneFatalRunOutweighsAnyGain) {
    Runs after = thrice({{"stopped_percent", 2}});
    after[2].findings["heap-growth"] = {.fatal = true};
    EXPECT_THAT(conclusion(thrice({{"stopped_percent", 12}}), after),
                ElementsAre("Before is better.", "What after loses: heap-growth is fatal in more runs.",
                            "What it gains for that: Stopped from 12.00% to 2.00%."));
}

TEST(Measurement, ProcessesOfOneRunAddUpByTheirTime) {
    Measurement all;
    all.add({.duration_ms = 1000, .values = {{"stopped_percent", 10}, {"pause_max_ms", 5}, {"mmu_1s_percent", 90}}});
    all.add({.duration_ms = 3000, .values = {{"stopped_percent", 2}, {"pause_max_ms", 7}, {"mmu_1s_percent", 95}}});
    EXPECT_EQ(all.values, (decltype(all.values){{"stopped_percent", 4}, {"pause_max_ms", 7}, {"mmu_1s_percent", 90}}));
}

TEST(Measurement, RecordsGoToTheirOwnProcessThoughPidsRepeat) {
    std::istringstream records(R"({"plugin":"summary","type":"unavailable","pid":7,"name":"stall"}
{"type":"cycle","pid":7,"t_ms":500,"kind":"young","gcu_percent":10,"period_ms":500}
{"type":"cycle","pid":7,"t_ms":900,"kind":"OLD marking increment","gcu_percent":50,"period_ms":400}
{"type":"summary","pid":7,"t_ms":1000,"duration_ms":1000,"title":"a"}
{"type":"finding","at":"exit","pid":7,"t_ms":2000,"finding":"gc-thrash","remedy":{"flags":["-Xmx1g"]}}
{"type":"finding","at":"exit","pid":7,"t_ms":2000,"finding":"costly-gc","remedy":{"environment":{"A":"1"}}}
{"type":"summary","pid":7,"t_ms":2000,"duration_ms":2000,"title":"b","stalls":{"total_ms":100}}
)");
    const std::vector<Measurement> all = read_measurements(records);
    ASSERT_EQ(all.size(), 2);
    EXPECT_EQ(all[0].values, (decltype(all[0].values){{"gcu_percent", 5}}));
    EXPECT_EQ(all[1].values, (decltype(all[1].values){{"stall_percent", 5}}));
    EXPECT_TRUE(all[0].findings.empty());
    EXPECT_THAT(all[1].findings.at("gc-thrash").remedy.flags, ElementsAre("-Xmx1g"));
    EXPECT_EQ(all[1].findings.at("costly-gc").remedy.environment, (Environment{{"A", "1"}}));
}

TEST(Tuning, VariablesAreForTheRuntimeWhosePrefixOneOfThemHas) {
    const Change change = read_variables(" RUBY_A=1  OTHER='x = y' ", {"GO", "RUBY_"});
    EXPECT_EQ(change.environment, (Environment{{"OTHER", "x = y"}, {"RUBY_A", "1"}}));
    EXPECT_EQ(apply_variables(change, {}).at("GCTAP_TRIAL_ENVIRONMENT"), "OTHER=x = y\nRUBY_A=1\n");
    for (const char* text : {"", "OTHER=1", "RUBY_A", "RUBY_A=1 -Xmx1g", "RUBY_A=1 =2", "RUBY_A='1\nB=2'"})
        EXPECT_EQ(read_variables(text, {"RUBY_"}), Change{}) << text;
}

TEST(Side, RotatedPartsAreOneRunAndNumberedRunsAreNot) {
    EXPECT_THAT(group_rotated({"gc.log", "gc.log.0", "gc.log.1.gz", "old.0", "old.1.current", "run.1", "run.2"}),
                ElementsAre(Files{"gc.log", "gc.log.0", "gc.log.1.gz"}, Files{"old.0", "old.1.current"}, Files{"run.1"},
                            Files{"run.2"}));
}

Trial trial_with(double elapsed, double stopped, double stalled = 0) {
    Trial trial;
    trial.differences = find_differences(
        thrice({{"elapsed_ms", 10'000}, {"stopped_percent", 3}, {"stall_percent", 0}}),
        thrice({{"elapsed_ms", elapsed}, {"stopped_percent", stopped}, {"stall_percent", stalled}}), total_risk);
    trial.verdict = overall_verdict(trial.differences);
    return trial;
}

TEST(Trial, TimeDecidesBeforeStoppedTime) {
    EXPECT_EQ(trial_with(8000, 9).verdict, Verdict::better);
    EXPECT_EQ(trial_with(12'000, 0).verdict, Verdict::worse);
    EXPECT_EQ(trial_with(10'000, 1).verdict, Verdict::better);
    EXPECT_EQ(trial_with(10'000, 2.2).verdict, Verdict::same);
    EXPECT_EQ(trial_with(10'000, 0, 20).verdict, Verdict::unclear);
}

TEST(Trial, TheFastestWinsAndAFailedOneNever) {
    std::vector trials{trial_with(10'000, 1), trial_with(10'000, 0.5), trial_with(8000, 2), trial_with(7000, 2)};
    for (const Trial* expected : {&trials[3], &trials[2], &trials[1], trials.data()}) {
        EXPECT_EQ(best_of(trials), expected);
        trials[expected - trials.data()].failure = "it crashed";
    }
    EXPECT_EQ(best_of(trials), nullptr);
}

TEST(Trial, TheClosingLinesGiveThePriceOfTheBestEvenIfItIsUnclear) {
    Trial trial{.change = {.flags = {"-Xmn1g"}}, .runs = thrice({{"elapsed_ms", 8000}, {"pause_p99_ms", 1}})};
    trial.runs[0].values["pause_p99_ms"] = 187;
    trial.differences = find_differences(thrice({{"elapsed_ms", 10'000}, {"pause_p99_ms", 1}}), trial.runs, total_risk);
    trial.verdict = overall_verdict(trial.differences);
    ASSERT_TRUE(trial.differences.is("pause_p99_ms", Verdict::unclear));
    EXPECT_THAT(tune_text({{trial}, 3}), testing::EndsWith("Best: -Xmn1g\n  Elapsed time 10.00 s to 8.00 s.\n"
                                                           "  Its price: Pause p99 1.0 ms to 63.0 ms.\n"));
    EXPECT_THAT(tune_json({{trial}, 3}), testing::HasSubstr(R"("price":[{"figure":"pause_p99_ms")"));
}

TEST(Trial, FlagsAreSplitAsAShellWould) {
    EXPECT_THAT(split_flags(" -Xmx1g\t-Da='b c'  \"-Dd=it's\"\n"), ElementsAre("-Xmx1g", "-Da=b c", "-Dd=it's"));
    EXPECT_THROW(split_flags("-Da='b"), Error);
}

}  // namespace
}  // namespace gctap::compare
