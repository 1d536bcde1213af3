#include "runtimes/hotspot/live/log_lines.h"

#include <gmock/gmock.h>

namespace gctap::hotspot {
namespace {

using testing::ElementsAre;

class PrivateLog : public testing::Test {
protected:
    std::vector<std::string> visit(Ns until = Ns::max()) {
        std::vector<std::string> read;
        lines.visit_until(until, [&](const LogLine& each) { read.emplace_back(each.message); });
        return read;
    }

    LogLines lines;
};

TEST_F(PrivateLog, LaterLinesWaitTheirTurn) {
    lines.add("[1ns][7] a\n[5ns][7   ] b\n");
    lines.add("[4ns][8] c\n");
    EXPECT_THAT(visit(Ns(5)), ElementsAre("a"));
    EXPECT_THAT(visit(), ElementsAre("b", "c"));
    EXPECT_EQ(lines.take_lost(), 0);
}

TEST_F(PrivateLog, ALineThatTheJvmWritesTwiceIsReadOnce) {
    lines.add("[5ns][7] a\n[6ns][8] b\n[5ns][7] a\n");
    EXPECT_THAT(visit(), ElementsAre("a", "b"));
    for (const char* text : {"[6ns   ][8] b\n", "[6ns][8] c\n", "[7ns][8] c\n"}) lines.add(text);
    EXPECT_THAT(visit(), ElementsAre("c", "c"));
}

TEST_F(PrivateLog, ALineThatIsCutInTwoIsLostAlone) {
    lines.add("[1ns][7] a\n[2ns][7] GC(3) Pause Young 12");
    lines.add("3.456ms\n[3ns][7] b\n");
    EXPECT_THAT(visit(), ElementsAre("a", "b"));
    EXPECT_EQ(lines.take_lost(), 1);
}

TEST_F(PrivateLog, LinesThatAnAsynchronousLogHasDroppedAreCounted) {
    lines.add("[1ns][7]    120 messages dropped due to async logging\n");
    EXPECT_THAT(visit(), ElementsAre());
    EXPECT_EQ(lines.take_lost(), 120);
}

}  // namespace
}  // namespace gctap::hotspot
