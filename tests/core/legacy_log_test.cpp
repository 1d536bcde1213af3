// The facts of old logs that no shipped plugin prints as they are.
#include <gmock/gmock.h>

#include "runtimes/hotspot/legacy/header.h"
#include "runtimes/hotspot/legacy/scanner.h"
#include "system/clock.h"

namespace gctap::hotspot::legacy {
namespace {

using testing::ElementsAre;
using testing::Pair;

struct Records : Scanner::Listener {
    explicit Records(std::initializer_list<std::string_view> lines) {
        Scanner scanner(*this, true);
        for (const std::string_view line : lines) scanner.read(line);
        scanner.finish();
    }

    void pause(PauseRecord& record) override { pauses.push_back(record); }
    void concurrent_cycle_ended(const Stamp& /*stamp*/) override {}
    void stop_line(const Stamp& /*stamp*/, std::string_view /*message*/) override {}
    void shenandoah_pause(std::string_view /*line*/) override {}
    void unparsed(std::string_view line) override { ADD_FAILURE() << line; }

    std::vector<PauseRecord> pauses;
};

std::vector<std::pair<std::string_view, Ns>> phases_of(const PauseRecord& record) {
    std::vector<std::pair<std::string_view, Ns>> phases;
    phases.reserve(record.phases.size());
    for (const PausePhase& phase : record.phases) phases.emplace_back(phase.name(), phase.duration());
    return phases;
}

TEST(LegacyLog, PhasesDoNotOverlapAndTimesAreThePausesOwn) {
    const Records log{
        "1.000: [GC[YG occupancy: 5 K (9 K)]1.000: [Rescan (parallel) , 0.0010000 secs]1.001: [weak refs processing"
        "1.001: [FinalReference, 9 refs, 0.0015000 secs], 0.0020000 secs] [1 CMS-remark: 4K(9K)] 9K(18K), 0.0040000 "
        "secs]1.004: [CMS-concurrent-sweep: 0.5/0.5 secs] [Times: user=9.00 sys=9.00, real=9.00 secs]",
        " [Times: user=0.03 sys=0.02, real=0.01 secs]"};
    ASSERT_EQ(log.pauses.size(), 1);
    EXPECT_THAT(phases_of(log.pauses[0]), ElementsAre(Pair("Rescan", 1ms), Pair("weak refs processing", 2ms)));
    const CpuTimes& times = log.pauses[0].times;
    EXPECT_EQ(std::tuple(times.user, times.system, times.real), std::tuple(30ms, 20ms, 10ms));
}

TEST(LegacyLog, AParallelPhaseOfG1LastsItsWorkersMean) {
    const Records log{"1.000: [GC pause (young)1.001: [SoftReference, 0 refs, 0.0004000 secs], 0.0100000 secs]",
                      "      [Scan RS (ms):  1.0  2.0  6.0",
                      "       Avg:   3.0, Min:   1.0, Max:   6.0, Diff:   5.0]",
                      "      [Object Copy (ms): Min: 1,0, Avg: 2,5, Max: 4,0, Diff: 3,0, Sum: 7,5]",
                      "         [Termination Attempts: Min: 1, Avg: 1.0, Max: 1, Diff: 0, Sum: 3]",
                      "      [Ref Proc: 0.5 ms]",
                      "      [Ref Enq: 0.1 ms]"};
    ASSERT_EQ(log.pauses.size(), 1);
    EXPECT_THAT(phases_of(log.pauses[0]), ElementsAre(Pair("SoftReference", 400us), Pair("Scan RS", 3ms),
                                                      Pair("Object Copy", 2500us), Pair("Ref Enq", 100us)));
    EXPECT_EQ(log.pauses[0].card_scan, 9ms);
}

TEST(LegacyLog, StampsThatRanIntoEachOtherAreNotBelieved) {
    const Records log{"1.2341.235: [GC 2K->1K(9K), 0.1 secs]", "+01002.000: [GC 2K->1K(9K), 0.1 secs]",
                      "3.000: 3.001: #7: [GC-- 2K->2K(9K), 0.1 secs]"};
    ASSERT_EQ(log.pauses.size(), 3);
    EXPECT_FALSE(log.pauses[0].stamp.time.timed() || log.pauses[1].stamp.time.timed());
    EXPECT_EQ(log.pauses[2].stamp.time.uptime, 3001ms);
    EXPECT_EQ(log.pauses[2].stamp.cycle, 7);
    EXPECT_TRUE(log.pauses[2].evacuation_failed && !log.pauses[0].evacuation_failed);
}

TEST(LegacyLog, OnlyAFlagThatTheJvmNeverSetsIsTheUsers) {
    const Flags flags("-XX:MaxHeapSize=1024 -XX:+UseG1GC -XX:-DisableExplicitGC -XX:HeapDumpPath=/x ");
    std::vector<std::tuple<std::string, std::optional<std::int64_t>, Chooser>> settings;
    settings.reserve(flags.settings.size());
    for (const auto& each : flags.settings) settings.emplace_back(each.name, each.number, each.chosen_by);
    EXPECT_THAT(settings,
                ElementsAre(std::tuple("MaxHeapSize", 1024, Chooser::unknown), std::tuple("UseG1GC", 1, Chooser::user),
                            std::tuple("DisableExplicitGC", 0, Chooser::user)));
    EXPECT_EQ(memory_in("Memory: 4k page, physical 2048k(1k free)"), 2 << 20);
}

}  // namespace
}  // namespace gctap::hotspot::legacy
