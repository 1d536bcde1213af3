// The doctor's findings on resident memory, and what must not be taken for them.
#include "findings.hpp"

namespace {

using namespace gctap;
using namespace gctap::test;
using enum MemoryPart;

struct Resident : Findings {
    using Megabytes = std::vector<std::pair<MemoryPart, std::int64_t>>;

    /// A reading each second, for a minute.
    void watch(const std::function<Megabytes(std::int64_t second)>& at, std::optional<std::int64_t> limit = {}) {
        for (std::int64_t second = 1; second <= 60; ++second) {
            std::vector<ResidentPart> parts;
            std::int64_t sum = 0;
            for (const auto& [part, size] : at(second)) {
                parts.push_back(ResidentPart().part(part).bytes(size * mb));
                sum += size * mb;
            }
            feed(ResidentMemory(second * 1s).resident_bytes(sum).parts(parts).limit_bytes(limit));
        }
    }
};

TEST_F(Resident, ALeakNamesItsPartItsRateAndTheTimeLeft) {
    start("G1");
    watch([](auto second) { return Megabytes{{heap, 100}, {malloc, 10 * second}}; }, 1300 * mb);
    ASSERT_THAT(names(), ElementsAre("memory-growth"));
    const json figures = all().at(0)["figures"];
    EXPECT_EQ(figures["part"], "malloc");
    EXPECT_EQ(figures["growth_bytes_per_s"], 10 * mb);
    EXPECT_EQ(figures["time_left_s"], 60);
    EXPECT_EQ(all().at(0)["severity"], "fatal");
}

TEST_F(Resident, ALeakOfBuffersEndsAtTheirOwnLimit) {
    start("G1");
    watch([](auto second) { return Megabytes{{heap, 100}, {buffers, 10 * second}}; }, 5000 * mb);
    feed(MemoryUse(60s).direct_bytes(600 * mb).direct_limit_bytes(800 * mb));
    ASSERT_THAT(names(), ElementsAre("memory-growth"));
    EXPECT_EQ(all().at(0)["figures"]["limit_bytes"], 800 * mb);
    EXPECT_EQ(all().at(0)["figures"]["time_left_s"], 20);
    EXPECT_NE(all().at(0)["severity"], "fatal");
}

TEST_F(Resident, ALeakOfClassesEndsWhenWhatIsCommittedReachesTheLimit) {
    start("G1");
    watch([](auto second) { return Megabytes{{heap, 100}, {classes, 10 * second}}; }, 5000 * mb);
    feed(MemoryUse(60s).metadata_bytes(300 * mb).metadata_committed_bytes(600 * mb).metadata_limit_bytes(700 * mb));
    ASSERT_THAT(names(), ElementsAre("memory-growth"));
    EXPECT_EQ(all().at(0)["figures"]["time_left_s"], 10);
}

TEST_F(Resident, BuffersThatOutliveAGlobalCycleAreAFatalLeak) {
    start("G1");
    watch([](auto second) { return Megabytes{{heap, 100}, {buffers, 10 * second}}; }, 5000 * mb);
    collect(full(60s, 5ms, 100, 50));
    feed(MemoryUse(60s).direct_bytes(600 * mb).direct_limit_bytes(800 * mb));
    ASSERT_THAT(names(), ElementsAre("memory-growth"));
    EXPECT_EQ(all().at(0)["severity"], "fatal");
}

TEST_F(Resident, ALeakRanksAboveWhatOnlyCostsTime) {
    start("G1");
    collect(full(500ms, 400ms, 5, 5).trigger(Trigger::program));
    watch([](auto second) { return Megabytes{{buffers, 10 * second}}; });
    EXPECT_THAT(names(), ElementsAre("memory-growth", "explicit-gc"));
}

TEST_F(Resident, AHeapThatFillsCodeThatWarmsUpAndMappedFilesAreNoLeaks) {
    start("G1");
    watch([](auto second) { return Megabytes{{heap_free, 10 * second}, {code, 3 * second}, {files, 20 * second}}; });
    EXPECT_THAT(names(), IsEmpty());
}

TEST_F(Resident, GrowthThatHasStoppedIsNoLeak) {
    start("G1");
    watch([](auto second) { return Megabytes{{malloc, 20 * std::min<std::int64_t>(second, 30)}}; });
    EXPECT_THAT(names(), IsEmpty());
}

TEST_F(Resident, MemoryThatComesAndGoesIsNoLeak) {
    start("G1");
    watch([](auto second) { return Megabytes{{buffers, second % 2 == 0 ? 300 : 2 * second}}; });
    EXPECT_THAT(names(), IsEmpty());
}

TEST_F(Resident, AHeapThatCannotFitGetsOneThatDoes) {
    start("G1", {}, 1200 * mb);
    feed(MemoryUse().direct_bytes(400 * mb).direct_limit_bytes(1024 * mb));
    collect(full(500ms, 5ms, 100, 50));
    watch([](auto) { return Megabytes{{heap, 50}, {heap_free, 600}, {buffers, 400}}; }, 1200 * mb);
    ASSERT_THAT(names(), ElementsAre("over-limit"));
    EXPECT_EQ(all().at(0)["figures"]["outside_heap_bytes"], 400 * mb);
    EXPECT_EQ(flags(), R"(["-Xmx640m", "-XX:MaxDirectMemorySize=1024m"])"_json);
}

TEST_F(Resident, FreeMemoryThatMallocKeepsIsNoLeak) {
    start("G1");
    watch([](auto) { return Megabytes{{malloc, 100}, {malloc_free, 300}}; });
    EXPECT_THAT(names(), ElementsAre("malloc-retention"));
    EXPECT_EQ(all().at(0)["remedy"]["environment"]["MALLOC_ARENA_MAX"], "2");
}

TEST_F(Resident, RetentionIsSeenWhenTheAccountsAreFarApart) {
    start("G1");
    const std::array parts{ResidentPart().part(malloc).bytes(100 * mb),
                           ResidentPart().part(malloc_free).bytes(300 * mb)};
    feed(ResidentMemory(1s).resident_bytes(400 * mb).parts(parts),
         ResidentMemory(2s).resident_bytes(400 * mb).parts(parts), ResidentMemory(12s).resident_bytes(400 * mb));
    EXPECT_THAT(names(), ElementsAre("malloc-retention"));
}

struct Remedies : Findings {
    json flags_for_calls_beside(std::int64_t direct_bytes) {
        start("Serial");
        feed(MemoryUse().direct_bytes(direct_bytes));
        for (int i = 1; i <= 10; ++i) collect(full(i * 1s, 200ms, 50, 20).trigger(Trigger::program));
        return flags();
    }
};

TEST_F(Remedies, CallsAreIgnoredWithoutDirectBuffers) {
    EXPECT_EQ(flags_for_calls_beside(0), R"(["-XX:+DisableExplicitGC"])"_json);
}

TEST_F(Remedies, CallsAreNotIgnoredBesideDirectBuffers) { EXPECT_THAT(flags_for_calls_beside(50 * mb), IsEmpty()); }

TEST_F(Remedies, ALeakThatFillsTheOldGenerationGetsNoLargerHeap) {
    start("Parallel");
    for (std::int64_t i = 1; i <= 30; ++i) collect(young(i * 1s, 10ms, 22 * i + 100, 22 * i));
    for (int i = 31; i <= 48; ++i) collect(full(i * 1s, 900ms, 700, 670));
    EXPECT_THAT(names(), ElementsAre("heap-growth", "gc-thrash"));
    for (const json& found : all()) EXPECT_FALSE(found.contains("remedy"));
}

}  // namespace
