// cardcleaning, numa and allocctx, and what holds for every tracer.
#include <nlohmann/json.hpp>
#include <random>

#include "shipped.hpp"

namespace {

using namespace gctap;
using namespace gctap::test;
using nlohmann::json;
using testing::ElementsAre;

/// A record without the keys that all have.
json own_keys(json record) {
    for (const char* key : {"plugin", "type", "pid", "t_ms", "time"}) record.erase(key);
    return record;
}

TEST(HeapTracers, SayWhatIsUnavailableAndPrintNoFigures) {
    for (const std::string name : {"cardcleaning", "numa", "allocctx"}) {
        const auto event = Unavailable().name("hook").reason("why");
        EXPECT_EQ(TestHost(shipped(name)).feed(event).finish(), name + ": hook is unavailable: why\n");
        const json record = json::parse(TestHost(shipped(name), GCTAP_FORMAT_JSON).feed(event).finish());
        EXPECT_EQ(record["type"], "unavailable");
        EXPECT_EQ(own_keys(record), R"({"name":"hook","reason":"why"})"_json);
    }
}

TEST(ShippedTracers, SurviveEventsInAnyOrderAndWriteValidJson) {
    for (const char* name : {"summary", "verbose", "mmu", "cardcleaning", "numa", "allocctx", "doctor"}) {
        SCOPED_TRACE(name);
        TestHost text(shipped(name));
        TestHost data(shipped(name), GCTAP_FORMAT_JSON);
        std::mt19937 random(1);
        const auto below = [&](int limit) { return static_cast<std::int64_t>(random() % limit); };
        Ns now{};
        for (int i = 0; i < 1500; ++i) {
            now += below(3) * 40ms;
            const auto cycle = below(4);
            const auto at = static_cast<Moment>(below(6));
            const Ns length = below(3) * 30ms;
            const std::array threads{Thread().id(below(3)).allocated_bytes(below(9)).ended(below(4) == 0)};
            const std::array nodes{Node()};
            const auto maybe = [&](const auto&... events) {
                ((below(6) == 0 ? (text.feed(events), data.feed(events), 0) : 0), ...);
            };
            maybe(PauseStart(now).cycle(cycle), PauseEnd(now).cycle(cycle).duration(length), Stop(now).duration(length),
                  CycleEnd(now).cycle(cycle).outcome(static_cast<Outcome>(below(6))), Tick(now), Lost(now), Stall(now),
                  CpuSample(now).cycle(cycle).at(at), Threads(now).at(at).threads(threads), AllocContexts(now).at(at),
                  CardCleaning(now), CardRefinement(now), NumaPlacement(now).nodes(nodes));
        }
        EXPECT_NE(text.finish(), "");
        for (const char* wrong : {"nan", "inf"}) EXPECT_EQ(text.output().find(wrong), std::string::npos);
        for (const std::string& line : lines_of(data.finish())) ASSERT_TRUE(json::accept(line)) << line;
    }
}

struct CardsPlugin : BothForms {
    CardsPlugin() : BothForms("cardcleaning") {}
};

TEST_F(CardsPlugin, ListsWorkersAndTheirSumInLocalTime) {
    const std::array workers{CardWorker().id(0).duration(1500us).cards(30), CardWorker().id(1).duration(1ms).cards(10)};
    feed(ProcessStart().wall_clock(0s).utc_offset_s(3600),
         CardCleaning(2s).cycle(4).kind("young").counted("scanned cards").workers(workers));
    EXPECT_EQ(text.finish(),
              "cardcleaning: end of cycle 4 (young) at 2.000s; the busiest worker cleaned 1.50 times the mean\n"
              "<cardcleaning timestamp=\"Jan 01 01:00:02 1970\">\n"
              "\t<thread id=\"0\" cardcleaningtime=\"1.500\" cardscleaned=\"30\" />\n"
              "\t<thread id=\"1\" cardcleaningtime=\"1.000\" cardscleaned=\"10\" />\n"
              "\t<total cardcleaningtime=\"2.500\" cardscleaned=\"40\" />\n"
              "</cardcleaning>\n");
    EXPECT_EQ(own_keys(json::parse(data.finish())), R"({"cycle":4,"kind":"young","counted":"scanned cards","cards":40,
        "time_ms":2.5,"imbalance":1.5,"workers":[{"id":0,"cards":30,"time_ms":1.5},{"id":1,"cards":10,"time_ms":1}]})"_json);
}

TEST_F(CardsPlugin, SaysWhatWasCountedWhereThereAreNoWorkers) {
    feed(CardCleaning(1s).counted("dirty pages").cards(9));
    EXPECT_THAT(lines_of(text.finish(), "\t"), ElementsAre("\t<total cardscleaned=\"9\" counted=\"dirty pages\" />"));
    EXPECT_FALSE(json::parse(data.finish()).contains("time_ms"));
}

TEST_F(CardsPlugin, PrintingCountsDoesNotClearThemForOtherReaders) {
    const std::array workers{CardWorker().cards(30)};
    const CardCleaning event = CardCleaning(1s).workers(workers);
    feed(event, event);
    EXPECT_THAT(lines_of(text.finish(), "\t<total"), ElementsAre(HasSubstr("\"30\""), HasSubstr("\"30\"")));
    EXPECT_EQ(records_of<json>(data.finish(), "cards").at(1)["cards"], 30);
}

TEST_F(CardsPlugin, ReportsRefinementUnlessTurnedOff) {
    const auto event = CardRefinement(1s).at(Moment::start).cards(5).duration(2ms).dirtied_cards(8);
    feed(event);
    EXPECT_THAT(lines_of(text.finish(), "\t"),
                ElementsAre("\t<gcthreads refinementtime=\"2.000\" cardsrefined=\"5\" />"));
    EXPECT_EQ(own_keys(records_of<json>(data.finish(), "refinement").at(0)),
              R"({"cards":5,"time_ms":2,"dirtied_cards":8})"_json);
    EXPECT_EQ(TestHost(shipped("cardcleaning")).set("refinement", false).feed(event).finish(), "");
}

struct NumaPlugin : BothForms {
    NumaPlugin() : BothForms("numa") {}
    static NumaPlacement placed(std::span<const Node> nodes) {
        return NumaPlacement(1s).cycle(3).at(Moment::start).kind("young").nodes(nodes);
    }
};

TEST_F(NumaPlugin, NodeZeroDoesNotStandForNoAffinity) {
    const std::array nodes{Node().node(0).regions(96).committed(64).free(40).threads(3).gc_threads(2).last_ran(1),
                           Node().regions(32).committed(0).free(0).threads(14).gc_threads(1).unknown(0)};
    feed(placed(nodes).age(12ms));
    EXPECT_EQ(text.finish(),
              "numa: start of cycle 3 (young) at 1.000s, pid 4242; placement is 12.000 ms old\n"
              "NUMA node 0 has 96 regions (64 committed, 40 free) 3 threads (2 GC threads)\n"
              "NUMA node any has 32 regions (0 committed, 0 free) 14 threads (1 GC threads)\n");
    const auto records = records_of<json>(data.finish(), "node");
    EXPECT_EQ(records.at(0)["node"], 0);
    EXPECT_EQ(own_keys(records.at(1)), R"({"cycle":3,"at":"start","regions":32,"committed":0,"free":0,"threads":14,
        "gc_threads":1,"unknown":0,"placement_age_ms":12})"_json);
    EXPECT_FALSE(text.wants(Detail::residency));
}

TEST_F(NumaPlugin, NodeNumbersIndexNoArray) {
    const std::array nodes{Node().node(1'000'000'000'000).threads(1)};
    feed(placed(nodes));
    EXPECT_THAT(lines_of(text.finish(), "NUMA"), ElementsAre("NUMA node 1000000000000 has 1 threads"));
}

TEST_F(NumaPlugin, SaysOnceWhyRegionsAreUnknown) {
    const std::array nodes{Node().regions(8).unknown(5)};
    feed(placed(nodes).problem("forbidden"), placed(nodes).problem("forbidden"));
    EXPECT_EQ(lines_of(text.finish(), "The node of 5 regions is unknown").size(), 2);
    EXPECT_THAT(lines_of(text.output(), "Placement"), ElementsAre("Placement is not known: forbidden"));
}

TEST_F(NumaPlugin, AddsResidencyOnRequest) {
    const std::array nodes{Node().node(1).threads(2).last_ran(4).resident_bytes(2048)};
    set("residency", true);
    feed(placed(nodes));
    EXPECT_THAT(text.finish(), HasSubstr("has 2 threads, 4 threads last ran here, 2.0 KB resident\n"));
    EXPECT_EQ(json::parse(data.finish())["resident_bytes"], 2048);
    EXPECT_TRUE(text.wants(Detail::residency));
}

struct AllocCtxPlugin : BothForms {
    AllocCtxPlugin() : BothForms("allocctx") {}
    static Thread thread(int id, const char* name, std::int64_t bytes) {
        return Thread().id(id).name(name).allocated_bytes(bytes);
    }
    void list(Ns time, Moment at, const std::vector<Thread>& threads, Scope scope = Scope::global) {
        feed(Threads(time).at(at).scope(scope).threads(threads));
    }
    std::map<std::string, std::int64_t> totals() {
        std::map<std::string, std::int64_t> sums;
        for (const json& record : records_of<json>(data.finish(), "allocator")) {
            sums[record["thread"]] += record["allocated_bytes"].get<std::int64_t>();
        }
        return sums;
    }
};

TEST_F(AllocCtxPlugin, ListsContextsAndTheirSum) {
    const std::array states{RegionCount().state("used").regions(30), RegionCount().state("idle").regions(12)};
    const std::array contexts{
        Context().name("eden").regions(42).states(states).mutators(3).node(1).local(40).foreign(2),
        Context().name("old").regions(30).states(std::span(states).first(1))};
    feed(AllocContexts(1s).cycle(2).at(Moment::start).scope(Scope::global).contexts(contexts));
    EXPECT_EQ(
        text.finish(),
        "allocctx: start of cycle 2 at 1.000s, pid 4242\n"
        "AC   1 GCSTART eden regionCount    42 (used 30 idle 12) mutatorCount   3 numaNode 1 (40 local, 2 foreign)\n"
        "AC   2 GCSTART old regionCount    30 (used 30)\n"
        "AC sum GCSTART all regionCount    72 (used 60 idle 12) (total 72)\n");
    EXPECT_EQ(own_keys(records_of<json>(data.finish(), "context").at(0)), R"({"cycle":2,"at":"start","name":"eden",
        "regions":42,"states":{"used":30,"idle":12},"mutators":3,"node":1,"local":40,"foreign":2})"_json);
}

TEST_F(AllocCtxPlugin, ReportsLocalCyclesOnlyOnRequest) {
    data.set("cycles", "all");
    list(1s, Moment::start, {thread(1, "a", 5)}, Scope::local);
    EXPECT_EQ(text.output(), "");
    EXPECT_EQ(lines_of(data.output()).size(), 1);
    EXPECT_TRUE(data.wants(Detail::local_cycles));
    EXPECT_FALSE(text.wants(Detail::local_cycles) || text.wants(Detail::requester));
}

TEST_F(AllocCtxPlugin, TextGivesAPoolOneRowAndJsonKeepsItsThreads) {
    list(1s, Moment::start, {thread(1, "main-1", 400), thread(2, "exec-1", 300), thread(3, "exec-12", 300)});
    EXPECT_THAT(lines_of(text.output(), " "),
                testing::ElementsAre("             600 bytes      600 B/s  60.0%  exec-* (2 threads)",
                                     "             400 bytes      400 B/s  40.0%  main-1"));
    EXPECT_EQ(totals().size(), 3U);
}

TEST_F(AllocCtxPlugin, ReportsAddUpToEachThreadsTotal) {
    set("top", 2);
    list(1s, Moment::tick, {thread(1, "main", 100), thread(2, "brief", 600).ended(true)});
    EXPECT_EQ(text.output() + data.output(), "");
    list(2s, Moment::start, {thread(1, "main", 300), thread(3, "small", 100), Thread().id(4).name("gc")});
    EXPECT_EQ(text.output(),
              "allocctx: start at 2.000s, pid 4242; threads allocated 1000 B in the last 2.000s\n"
              "             600 bytes      300 B/s  60.0%  brief (ended)\n"
              "             300 bytes      150 B/s  30.0%  main\n"
              "             100 bytes       50 B/s  10.0%  (1 more)\n");
    list(3s, Moment::tick, {thread(3, "small", 110)});
    list(4s, Moment::exit, {thread(1, "main", 350)});
    EXPECT_EQ(totals(), (std::map<std::string, std::int64_t>{{"main", 350}, {"brief", 600}, {"small", 110}}));
}

TEST_F(AllocCtxPlugin, NamesAreNotCutAndPeriodsOfZeroLengthHaveNoRate) {
    const std::string name = std::string(62, 'x') + "€";
    list(0s, Moment::exit, {thread(1, (name + "\n").c_str(), 5)});
    EXPECT_THAT(text.finish(), HasSubstr(" - 100.0%  " + name + "\\x0a\n"));
}

TEST_F(AllocCtxPlugin, StaysFlatAndLosesNoBytesAsThreadsComeAndGo) {
    // Half of the threads vanish unannounced, as when events are lost.
    const auto churn = [](TestHost& host, int i) {
        std::array<Thread, 16> threads;
        for (int n = 0; n < 16; ++n) threads[n] = thread(i * 16 + n, "worker", 3).ended(n % 2 == 0);
        host.feed(Threads(i * 1s).at(Moment::tick).threads(threads));
    };
    expect_flat_memory(text, 600, [&](int i) { churn(text, i); });
    EXPECT_THAT(text.finish(), testing::ContainsRegex(" 57600 bytes .* worker \\(19200 threads\\)"));
    for (int i = 0; i < 400; ++i) churn(data, i);
    EXPECT_EQ(totals()["worker"], 400 * 16 * 3);
}

}  // namespace
