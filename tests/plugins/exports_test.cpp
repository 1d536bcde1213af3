// The plugins of stacks and of timelines: sites, collapsed, csv and trace.
#include <nlohmann/json.hpp>
#include <random>

#include "shipped.hpp"

namespace {

using namespace gctap;
using namespace gctap::test;
using nlohmann::json;
using testing::ElementsAre;

StackFrame frame(const char* function, std::int64_t line) {
    return StackFrame().function(function).file("A.java").line(line);
}

struct SitesPlugin : BothForms {
    SitesPlugin() : BothForms("sites") {}
};

TEST_F(SitesPlugin, TextPutsTheProgramsFramesFirstAndJoinsSitesThatLookAlike) {
    const StackFrame grow = StackFrame().function("List.add").builtin(true);
    const std::vector deep{StackFrame().function("Arrays.copyOf").builtin(true), grow, frame("A.put\033", 7)};
    const std::vector shallow{grow, frame("A.put\033", 7)};
    const std::vector old{AllocationSite().object_class("gone").bytes(9)};
    const std::vector live{AllocationSite().object_class("int[]").bytes(1024).objects(1).stack(shallow)};
    feed(AllocationSample(1s).object_class("int[]").bytes(3072).objects(3).stack(deep),
         Survivors(1s).sites(old).bytes(9),
         AllocationSample(1s).object_class("int[]").bytes(1024).objects(1).stack(shallow),
         Survivors(2s).sites(live).bytes(2048));
    EXPECT_EQ(text.finish(), R"(sites: test, test, pid 4242, over 2.000s until 2.000s (00:00:02.000)
  Allocated: about 4.0 KB
       4.0 KB 100.0%  int[], 4 objects
                        at A.put\x1b (A.java:7), in its call of List.add
  Survived a collection, and not yet found dead: about 2.0 KB
       1.0 KB  50.0%  int[], 1 object
                        at A.put\x1b (A.java:7), in its call of List.add
       1.0 KB  50.0%  (other sites)
)");
    const auto sites = records_of<json>(data.finish(), "site");
    ASSERT_EQ(sites.size(), 3U);
    EXPECT_EQ(sites[0]["bytes"], 3072);
    EXPECT_EQ(sites[0]["stack"][2], R"({"function":"A.put\u001b","file":"A.java","line":7})"_json);
}

TEST_F(SitesPlugin, SaysThatSurvivorsOfYoungCollectionsMayBeGarbage) {
    const std::vector live{AllocationSite().object_class("int[]").bytes(1024)};
    feed(AllocationSample(1s).bytes(1024), CycleEnd(2s).scope(Scope::local), Survivors(2s).sites(live).bytes(1024));
    EXPECT_THAT(text.finish(), HasSubstr("Any of what survived may be garbage"));
}

TEST_F(SitesPlugin, SaysWhyThereAreNoSamples) {
    feed(Unavailable().name("sampling").reason("another agent has the sampler"));
    EXPECT_THAT(text.finish(), HasSubstr("Allocations cannot be sampled: another agent has the sampler"));
}

TEST_F(SitesPlugin, FindsALateSiteAmongEndlessDistinctStacksInBoundedMemory) {
    const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
    const std::size_t before = heap();
    const std::vector hot{frame("hot", 1)};
    constexpr std::int64_t stacks = 100'000;
    for (std::int64_t i = 0; i < stacks; ++i) {
        const std::string name = std::string(1000, 'f') + std::to_string(i);
        const std::vector cold{frame(name.c_str(), 1)};
        data.feed(AllocationSample(1s).bytes(100'000).stack(cold));
        if (i >= stacks / 2) data.feed(AllocationSample(1s).bytes(1000).stack(hot));
    }
    EXPECT_LT(heap(), before + (20U << 20));
    const json first = records_of<json>(data.finish(), "site").at(0);
    EXPECT_EQ(first["stack"][0]["function"], "hot");
    EXPECT_EQ(first["bytes"], stacks / 2 * 1000);
    EXPECT_EQ(records_of<json>(data.output(), "profile").at(0)["bytes"], stacks * 100'500);
}

TEST(Collapsed, SumsProcessesAndKeepsNamesFromBecomingFramesOrCounts) {
    TestHost host(shipped("collapsed"));
    const std::vector stack{frame("a;b\n", 1), frame("main", 2)};
    const std::vector other_line{frame("a;b\n", 9), frame("main", 2)};
    host.feed(ProcessStart().id(1), AllocationSample().object_class("T 1").bytes(5).stack(stack));
    host.feed(ProcessStart().id(2), AllocationSample().object_class("T 1").bytes(7).stack(other_line),
              AllocationSample().bytes(3));
    EXPECT_EQ(host.finish(), "(no stack) 3\nmain;a\\x3bb\\x0a;T\\x201 12\n");
}

TEST(Csv, HasARowForEachPauseStopAndStall) {
    TestHost host(shipped("csv"));
    host.feed(PauseEnd(1s).cycle(3).kind("young").duration(10ms).time_to_stop(1ms).heap_used_bytes(7),
              Stop(2s).operation("a,\"b\"").duration(2ms), Stall(3s).kind("allocation").duration(1s).thread(" =1+1\n"));
    EXPECT_THAT(
        lines_of(host.rotate()),
        ElementsAre(testing::StartsWith("type,started,duration_ms,"),
                    "pause,2025-01-01T00:00:00.990Z,10.000,990.000,4242,,3,young,,,11.000,1.000,,,7,,",
                    R"(stop,2025-01-01T00:00:01.998Z,2.000,1998.000,4242,,,"a,""b""",,,2.000,,,,,,)",
                    R"(stall,2025-01-01T00:00:02.000Z,1000.000,2000.000,4242,,,allocation,,' =1+1\x0a,,,,,,,)"));
    EXPECT_THAT(lines_of(host.finish()), ElementsAre(testing::StartsWith("type,")));
}

TEST(Trace, SlicesOfOneRowNestAndEachPartIsWhole) {
    TestHost host(shipped("trace"));
    std::mt19937 random(1);  // NOLINT(cert-msc*)
    const std::vector phases{PausePhase().name("roots").duration(2ms), PausePhase().name("copy").duration(9ms)};
    for (int i = 1; i <= 200; ++i) {
        const Ns now = 1s + i * 10ms;
        const auto length = [&] { return 1ms + Ns(random() % 40'000'000); };
        host.feed(
            PauseEnd(now).cycle(i).kind("\"").concurrent(true).duration(length()).time_to_stop(1ms).phases(phases),
            Stall(now).duration(length()), CycleEnd(now + 1ms).cycle(i).concurrent(true).duration(length()));
    }
    const json events = json::parse(host.rotate())["traceEvents"];
    std::map<std::string, int> counts;
    std::map<int, std::vector<std::pair<double, double>>> rows;
    for (const json& event : events) {
        if (event["ph"] != "X") continue;
        ++counts[event["cat"]];
        const double from = event["ts"];
        const double to = from + event["dur"].get<double>();
        for (const auto& [begin, end] : rows[event["tid"]])
            EXPECT_TRUE(from >= end || (from >= begin && to <= end)) << event;
        rows[event["tid"]].emplace_back(from, to);
    }
    for (const char* category : {"pause", "stall", "cycle"}) EXPECT_EQ(counts[category], 200);
    EXPECT_EQ(json::parse(host.finish())["traceEvents"][0]["name"], "process_name");
}

}  // namespace
