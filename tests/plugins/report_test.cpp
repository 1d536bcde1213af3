// The report plugin's data. tests/e2e/test_report.py looks at the page in a browser.
#include <nlohmann/json.hpp>
#include <random>

#include "shipped.hpp"

namespace {

using namespace gctap;
using namespace gctap::test;
using nlohmann::json;

json first_report_of(const std::string& page) {
    const std::size_t begin = page.find(R"({"processes")");
    return json::parse(page.substr(begin, page.find("</script>", begin) - begin))["reports"][0];
}

TEST(ReportPlugin, AMillionPausesMakeASmallPageThatShowsTheWorst) {
    TestHost host(shipped("report"));
    std::mt19937 random(1);
    std::map<int, double> worst;  // milliseconds, by cycle
    Ns now{};
    for (int i = 0; i < 1'000'000; ++i) {
        Ns duration = 1us * (100 + random() % 5000);
        if (i % 49'999 == 77) worst[i] = in_ms(duration = 1ms * (100 + random() % 900));
        now += duration + 200ms;
        host.feed(PauseEnd(now).cycle(i).kind("young").duration(duration).heap_used_bytes(i),
                  CycleEnd(now).cycle(i).duration(duration));
    }
    const std::string& page = host.finish();
    EXPECT_LT(page.size(), 1'000'000U);
    const json report = first_report_of(page);
    EXPECT_EQ(report["pauses"]["count"], 1'000'000);
    std::map<int, double> shown;
    for (const json& stop : report["stops"]) {
        if (stop["stopped_ms"] >= 100) shown[stop["cycle"]] = stop["stopped_ms"];
    }
    EXPECT_EQ(shown, worst);
    EXPECT_EQ(report["longest"][0]["stopped_ms"], report["pauses"]["max_ms"]);
}

TEST(ReportPlugin, AHundredThousandStacksMakeASmallGraphThatKeepsTheLargest) {
    TestHost host(shipped("report"));
    std::vector<std::string> names;
    names.reserve(100'000);
    for (int i = 0; i < 100'000; ++i) names.push_back("com.example.shop.orders.Handler.step" + std::to_string(i));
    std::vector<StackFrame> stack(8);
    for (std::size_t i = 0; i < names.size(); ++i) {
        for (std::size_t depth = 0; depth < stack.size(); ++depth) stack[depth].function(names[i >> (2 * depth)]);
        host.feed(AllocationSample(1s).object_class("Order").bytes(i == 77'777 ? 50'000'000 : 1000).stack(stack));
    }
    const std::string& page = host.finish();
    EXPECT_LT(page.size(), 1'000'000U);
    const json graph = first_report_of(page)["allocated"];
    EXPECT_EQ(graph["bytes"], 50'000'000 + 99'999 * 1000);
    EXPECT_EQ(graph["pruned"], true);
    // The largest child comes first, so the first path is that of the largest site.
    const json innermost = graph["nodes"][stack.size() - 1];
    EXPECT_EQ(graph["frames"][innermost["frame"].get<std::size_t>()]["name"], names[77'777]);
    EXPECT_EQ(innermost["bytes"], 50'000'000);
}

TEST(ReportPlugin, ItsJsonHasTheFiguresOfThePage) {
    TestHost host(shipped("report"), GCTAP_FORMAT_JSON);
    const std::array workers{CardWorker().id(0).cards(30).duration(1ms), CardWorker().id(1).cards(10)};
    const CardCleaning cards = CardCleaning(1s).cards(40).workers(workers);
    host.feed(CpuSample(), PauseEnd(1s).duration(200ms).time_to_stop(50ms).trigger(Trigger::program), cards, cards,
              CpuSample(1s).gc_cpu(200ms).mutator_cpu(1s));
    const json report = records_of<json>(host.finish(), "report").at(0);
    EXPECT_EQ(report["findings"][0]["finding"], "explicit-gc");
    EXPECT_EQ(report["cards"]["workers"], R"([{"id":0,"cards":60,"time_ms":2},{"id":1,"cards":20}])"_json);
    EXPECT_EQ(report["cpu"], R"([{"t_ms":500,"period_ms":1000,"gcu_percent":10,"mu_percent":50}])"_json);
    EXPECT_EQ(report["mmu"].back(), R"({"window_ms":1000,"percent":75,"gc_only_percent":80})"_json);
    EXPECT_FALSE(report.contains("allocation_bytes_per_s"));
}

TEST(ReportPlugin, ProcessesThatShareAnOutputShareOnePageWithTheWorstFirst) {
    TestHost host(shipped("report"));
    for (int id = 1; id <= 50; ++id) {
        host.feed(ProcessStart().id(id).pid(id), PauseEnd(1s).duration(id == 20 ? 9ms : 1ms), ProcessEnd(2s));
    }
    EXPECT_EQ(lines_of(host.finish(), "<!DOCTYPE").size(), 1U);
    EXPECT_THAT(host.output(), HasSubstr(R"({"processes":50,"reports":[{"plugin":"report","type":"report","pid":20,)"));
}

TEST(ReportPlugin, ThinnedStopsStillAddUp) {
    TestHost host(shipped("report"), GCTAP_FORMAT_JSON);
    host.set("points", 100);
    for (int i = 1; i <= 3000; ++i) {
        host.feed(PauseEnd(i * 1s).cycle(i).duration(1ms * (i % 10 + 1)), Stop(i * 1s + 500ms).duration(2ms));
    }
    const json report = records_of<json>(host.finish(), "report").at(0);
    std::array<double, 3> totals{};
    for (const json& stop : report["stops"]) {
        const json alone{{"pauses", stop.count("pause_ms")},
                         {"paused_ms", stop.value("pause_ms", 0.0)},
                         {"stopped_ms", stop["stopped_ms"]}};
        const json slice = stop.value("slice", alone);
        totals = {totals[0] + slice.value("pauses", 0.0), totals[1] + slice.value("paused_ms", 0.0),
                  totals[2] + slice.value("stopped_ms", 0.0)};
    }
    EXPECT_LE(report["stops"].size(), 100U);
    EXPECT_THAT(totals, testing::ElementsAre(3000, 300 * 55, 300 * 55 + 3000 * 2));
}

TEST(ReportPlugin, FunctionsOfOneNameStayApartAndStacksOfOneLineAddUp) {
    TestHost host(shipped("report"), GCTAP_FORMAT_JSON);
    for (const auto& [caller, bytes] : {std::pair{"a.js", 30}, {"b.js", 20}}) {
        const std::array stack{StackFrame().function("make").file("c.js").line(4),
                               StackFrame().function("(anonymous)").file(caller).line(1)};
        host.feed(AllocationSample(1s).bytes(bytes).stack(stack));
    }
    const json graph = records_of<json>(host.finish(), "report").at(0)["allocated"];
    EXPECT_EQ(graph["frames"],
              R"json([{"name":"(anonymous) (a.js)"},{"name":"make (c.js:4)"},{"name":"(anonymous) (b.js)"}])json"_json);
    EXPECT_EQ(graph["sites"], R"([{"bytes":50,"stack":[{"function":"make","file":"c.js","line":4}]}])"_json);
}

TEST(ReportPlugin, WhatWasAliveWhenTheHeapRanOutStaysInTheGraph) {
    TestHost host(shipped("report"), GCTAP_FORMAT_JSON);
    const std::array stack{StackFrame().function("add").builtin(true), StackFrame().function("keep").file("a").line(3),
                           StackFrame().function("Shop.main").file("Shop.java").line(9)};
    const std::array leak{AllocationSite().object_class("Order").bytes(900).stack(stack)};
    host.feed(Survivors(1s).sites(leak).bytes(1000), OutOfMemory(2s).memory(MemoryKind::heap).fatal(true),
              Survivors(3s).bytes(5));
    const json live = records_of<json>(host.finish(), "report").at(0)["live"];
    EXPECT_EQ(live["bytes"], 1000);
    EXPECT_EQ(live["frames"], R"json([{"name":"Shop.main"},{"name":"keep (a:3)"},{"name":"add","builtin":true},
                                      {"name":"Order","class":true}])json"_json);
    EXPECT_EQ(live["nodes"].back(), R"({"depth":4,"frame":3,"bytes":900})"_json);
}

}  // namespace
