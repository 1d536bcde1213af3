#include <expat.h>

#include <nlohmann/json.hpp>

#include "shipped.hpp"

namespace {

using namespace gctap;
using namespace gctap::test;
using nlohmann::json;
using testing::ElementsAre;

/// Every value of one attribute of one element, as expat reads them. Fails the test if the XML is not well formed.
std::vector<std::string> xml_values(const std::string& xml, std::string_view element, std::string_view attribute) {
    struct Search {
        std::string_view element;
        std::string_view attribute;
        std::vector<std::string> values;
    } search{element, attribute, {}};
    XML_Parser parser = XML_ParserCreate(nullptr);
    XML_SetUserData(parser, &search);
    XML_SetStartElementHandler(parser, [](void* data, const char* name, const char** pairs) {
        auto& wanted = *static_cast<Search*>(data);
        for (; name == wanted.element && *pairs != nullptr; pairs += 2) {
            if (pairs[0] == wanted.attribute) wanted.values.emplace_back(pairs[1]);
        }
    });
    EXPECT_EQ(XML_Parse(parser, xml.data(), static_cast<int>(xml.size()), 1), XML_STATUS_OK) << xml;
    XML_ParserFree(parser);
    return search.values;
}

struct VerbosePlugin : testing::Test {
    VerbosePlugin() { modern.set("dialect", "modern"); }

    TestHost classic{shipped("verbose")};
    TestHost modern{shipped("verbose")};
    TestHost data{shipped("verbose"), GCTAP_FORMAT_JSON};

    void feed(const auto&... events) {
        for (TestHost* host : {&classic, &modern, &data}) host->feed(events...);
    }
    static Space space(const char* name, SpaceRole role, std::int64_t used, std::int64_t committed) {
        return Space().name(name).role(role).used_bytes(used).committed_bytes(committed);
    }
    void feed_young_pause() {
        const std::array before{space("eden", SpaceRole::nursery, 290, 300), space("old", SpaceRole::tenured, 100, 600),
                                space("big", SpaceRole::large, 50, 100), space("meta", SpaceRole::metadata, 7, 9)};
        const std::array after{space("eden", SpaceRole::nursery, 0, 300), space("old", SpaceRole::tenured, 200, 600)};
        PauseStart start = PauseStart(1s).cycle(7).spaces(before).delayed(true).remembered_set(11).buffer_count(2);
        start.buffer_bytes(64).buffer_requested_bytes(60).outside_count(1).outside_bytes(32).time_to_stop(2ms);
        start.mean_time_to_stop(1ms).threads_waited(3).last_tid(255).last_thread("slow");
        feed(start,
             PauseEnd(1005ms).cycle(7).scope(Scope::local).kind("young").cause("Full").duration(5ms).spaces(after));
    }
};

TEST_F(VerbosePlugin, WritesTheClassicStanza) {
    classic.set("extended", true);
    feed_young_pause();
    EXPECT_THAT(classic.finish(), HasSubstr(R"(
<af type="nursery" id="1" timestamp="Jan 01 00:00:01 2025" intervalms="0.000" kind="young" cause="Full" cycle="7" uptimems="1000.000">
  <time exclusiveaccessms="2.000" meanexclusiveaccessms="1.250" threads="3" lastthreadtid="0x00000000000000FF" lastthreadname="slow" />
  <warning details="gc start was delayed by previous garbage collections" />
  <rememberedset count="11" />
  <nursery freebytes="10" totalbytes="300" percent="3" />
  <tenured freebytes="550" totalbytes="700" percent="78" >
    <soa freebytes="500" totalbytes="600" percent="83" />
    <loa freebytes="50" totalbytes="100" percent="50" />
    <tlh alloccount="2" allocbytes="64" requestedbytes="60" />
    <nontlh alloccount="1" allocbytes="32" />
  </tenured>
  <gc type="scavenger" id="1" totalid="1" intervalms="0.000">
    <timesms total="5.000" />
    <nursery freebytes="300" totalbytes="300" percent="100" />
    <tenured freebytes="400" totalbytes="600" percent="66" />
  </gc>
  <nursery freebytes="300" totalbytes="300" percent="100" />
  <tenured freebytes="400" totalbytes="600" percent="66" />
  <time totalms="5.000" />
</af>
)"));
    EXPECT_TRUE(classic.wants(Detail::remembered_set) && classic.wants(Detail::buffers));
}

TEST_F(VerbosePlugin, WritesTheModernStanza) {
    modern.set("extended", true);
    feed_young_pause();
    const std::string xml = modern.finish();
    EXPECT_THAT(xml, HasSubstr("<verbosegc version=\"R28_Java8"));
    EXPECT_THAT(xml_values(xml, "response-info", "timems"), ElementsAre("2.000"));
    EXPECT_THAT(xml_values(xml, "af-start", "timestamp"), ElementsAre("2025-01-01T00:00:01.000"));
    EXPECT_THAT(xml_values(xml, "gc-start", "type"), ElementsAre("scavenge"));
    EXPECT_THAT(xml_values(xml, "mem-info", "free"), ElementsAre("560", "700"));
    EXPECT_THAT(xml_values(xml, "mem", "type"), ElementsAre("nursery", "tenure", "soa", "loa", "nursery", "tenure"));
    EXPECT_THAT(xml_values(xml, "allocation-stats", "totalBytes"), ElementsAre("96"));
    EXPECT_THAT(xml_values(xml, "exclusive-end", "durationms"), ElementsAre("5.000"));
}

TEST_F(VerbosePlugin, WritesJsonAndAsksForNoMoreThanItShows) {
    feed_young_pause();
    const json pause = records_of<json>(data.finish(), "pause").at(0);
    EXPECT_EQ(pause["spaces"][0], R"({"name":"eden","before_bytes":290,"after_bytes":0,"total_bytes":300})"_json);
    EXPECT_EQ(pause["spaces"][2], R"({"name":"big","before_bytes":50})"_json);
    EXPECT_EQ(pause["time_to_stop_ms"], 2);
    EXPECT_EQ(pause["threads"], 3);
    EXPECT_EQ(pause["last_thread"], "slow");
    EXPECT_THAT(classic.finish(), testing::AllOf(Not(HasSubstr("tlh")), Not(HasSubstr("rememberedset"))));
    EXPECT_TRUE(classic.wants(Detail::last_thread));
    EXPECT_FALSE(classic.wants(Detail::remembered_set) || classic.wants(Detail::buffers));
}

TEST_F(VerbosePlugin, WrapsEachPauseInItsReason) {
    feed(PauseEnd(1s).trigger(Trigger::program).duration(1ms), PauseEnd(2s).concurrent(true),
         PauseEnd(3s).trigger(Trigger::program));
    EXPECT_THAT(xml_values(classic.finish(), "sys", "intervalms"), ElementsAre("0.000", "2000.000"));
    EXPECT_THAT(xml_values(classic.output(), "con", "id"), ElementsAre("1"));
    EXPECT_EQ(xml_values(modern.finish(), "concurrent-collection-end", "id").size(), 1);
}

TEST_F(VerbosePlugin, JoinsOverlappingPausesByCycle) {
    feed(PauseStart(1s).cycle(1).last_thread("one"), PauseStart(2s).cycle(2).last_thread("two"),
         PauseStart(2s).cycle(9), PauseEnd(3s).cycle(1).duration(2s), PauseEnd(5s).cycle(2).duration(3s),
         PauseEnd(6s).cycle(3).duration(1ms));
    EXPECT_THAT(xml_values(classic.finish(), "time", "lastthreadname"), ElementsAre("one", "two"));
    EXPECT_THAT(xml_values(classic.output(), "time", "totalms"), ElementsAre("2000.000", "3000.000", "1.000"));
    EXPECT_THAT(xml_values(modern.finish(), "exclusive-end", "durationms"),
                ElementsAre("2000.000", "3000.000", "1.000"));
}

TEST_F(VerbosePlugin, EachRotatedPartStandsAlone) {
    feed(Unavailable().name("buffers").reason("<none>"), PauseEnd(1s), Lost(1s).count(2), PauseStart(2s));
    for (TestHost* host : {&classic, &modern}) {
        EXPECT_THAT(xml_values(host->rotate(), "unavailable", "reason"), ElementsAre("<none>"));
        host->feed(PauseEnd(3s), ProcessEnd(4s).ending(Ending::killed));
        EXPECT_THAT(xml_values(host->finish(), "attribute", "name"), testing::Contains("gcPolicy"));
    }
    EXPECT_EQ(records_of<json>(data.finish(), "unavailable").at(0)["name"], "buffers");
}

TEST_F(VerbosePlugin, ShowsTheWholeHeapWhereThereAreNoSpaces) {
    feed(PauseEnd(1s).heap_before_bytes(80).heap_used_bytes(25).heap_committed_bytes(100));
    EXPECT_THAT(classic.finish(), HasSubstr(R"(<tenured usedbytes="80" covers="heap" />)"));
    EXPECT_THAT(classic.output(),
                HasSubstr(R"(<tenured freebytes="75" totalbytes="100" percent="75" covers="heap" />)"));
    EXPECT_THAT(xml_values(modern.finish(), "mem-info", "free"), ElementsAre("75"));
    EXPECT_EQ(records_of<json>(data.finish(), "pause").at(0)["spaces"],
              R"([{"name":"heap","before_bytes":80,"after_bytes":25,"total_bytes":100}])"_json);
}

TEST_F(VerbosePlugin, AnEmptySpaceDoesNotDivideByZero) {
    const std::array spaces{space("eden", SpaceRole::nursery, 0, 0)};
    feed(PauseStart(1s).spaces(spaces), PauseEnd(1s));
    EXPECT_THAT(classic.finish(), HasSubstr(R"(<nursery freebytes="0" totalbytes="0" percent="0" />)"));
}

TEST_F(VerbosePlugin, SoaDoesNotUnderflow) {
    const std::array spaces{space("old", SpaceRole::tenured, 12, 10), space("big", SpaceRole::large, 1, 500)};
    feed(PauseStart(1s).spaces(spaces), PauseEnd(1s));
    EXPECT_THAT(classic.finish(), HasSubstr(R"(<soa freebytes="0" totalbytes="10" percent="0" />)"));
}

TEST_F(VerbosePlugin, ThereMayBeNoLastThread) {
    feed(PauseEnd(1s).time_to_stop(1ms).threads_waited(0));
    EXPECT_THAT(classic.finish(),
                HasSubstr(R"(<time exclusiveaccessms="1.000" meanexclusiveaccessms="1.000" threads="0" />)"));
    EXPECT_FALSE(records_of<json>(data.finish(), "pause").at(0).contains("last_thread"));
}

TEST_F(VerbosePlugin, NamesAreNotCutAt63BytesAndStayText) {
    const std::string name = std::string(62, 'x') + "é€ <a b=\"&\">[1]\n" + std::string(300, 'y');
    feed(PauseEnd(1s).last_thread(name));
    EXPECT_THAT(xml_values(classic.finish(), "time", "lastthreadname"), ElementsAre(name));
    EXPECT_THAT(xml_values(modern.finish(), "response-info", "lastname"), ElementsAre(name));
    EXPECT_THAT(modern.output(), Not(HasSubstr("[")));
    EXPECT_EQ(records_of<json>(data.finish(), "pause").at(0)["last_thread"], name);
}

TEST_F(VerbosePlugin, StaysFlatWhenEndsAreLost) {
    expect_flat_memory(classic, 2000, [&](int i) { classic.feed(PauseStart(i * 1s).cycle(i)); });
}

}  // namespace
