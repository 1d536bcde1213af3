#include <gctap/schema.h>
#include <gmock/gmock.h>

#include <random>

#include "events/demand.h"
#include "events/old_events.h"
#include "events/timeline.h"
#include "system/clock.h"

namespace gctap {
namespace {

std::string bytes_of(const Event auto& event) {
    std::string bytes;
    encode(event.raw.event, bytes);
    return bytes;
}

TEST(OldEvents, WordsBecomeTypedFields) {
    OldEvents old;
    const auto upgraded = [&](const auto& event) {
        Kept kept(event);
        old.upgrade(kept->raw.event);
        return kept;
    };
    EXPECT_EQ(upgraded(Stall().kind("assist"))->reason(), StallReason::assist);
    EXPECT_EQ(upgraded(Stall().kind("pacing").reason(StallReason::assist))->reason(), StallReason::assist);
    EXPECT_TRUE(upgraded(CycleEnd().kind("mixed"))->mixed());
    EXPECT_TRUE(upgraded(PauseEnd().kind("mixed"))->mixed());
    EXPECT_TRUE(upgraded(PauseEnd().kind("degenerated"))->degenerated());
    EXPECT_TRUE(upgraded(PauseEnd().cause("System.gc()").trigger(Trigger::external_memory))->in_explicit_call());
    const std::array phases{PausePhase().name("Heap Dump"), PausePhase().name("Mark")};
    const auto pause = upgraded(PauseEnd().kind("full").phases(phases));
    EXPECT_TRUE(pause->phases()[0].inspection());
    EXPECT_FALSE(pause->phases()[1].inspection() || pause->mixed() || pause->degenerated());

    const std::array items{Item().key("heap_goal_bytes").number(8), Item().key("background_cpu_ns").number(5)};
    upgraded(Custom().name("go.cycle").items(items));
    const auto cycle = upgraded(CycleEnd());
    EXPECT_EQ(cycle->heap_goal_bytes(), 8);
    EXPECT_EQ(cycle->background_cpu(), Ns(5));
    EXPECT_EQ(upgraded(CycleEnd())->heap_goal_bytes(), std::nullopt);
}

TEST(Codec, KeepsValuesListsAndAbsence) {
    const std::vector states{RegionCount().state("full").regions(3)};
    const std::string long_name(300, 'x');
    const std::vector contexts{Context().name("eden").node(0).states(states), Context().name(long_name)};
    const Kept kept(AllocContexts(5ms).cycle(-7).at(Moment::end).contexts(contexts));
    EXPECT_EQ(kept->time(), 5ms);
    EXPECT_EQ(kept->cycle(), -7);
    EXPECT_EQ(kept->kind(), "");
    EXPECT_EQ(kept->contexts()[0].node(), 0);
    EXPECT_EQ(kept->contexts()[0].states()[0].regions(), 3);
    EXPECT_EQ(kept->contexts()[1].node(), std::nullopt);
    EXPECT_EQ(kept->contexts()[1].name(), long_name);
    EXPECT_EQ(Kept(CpuSample().processors(1.5))->processors(), 1.5);
}

TEST(Codec, LeavesOutBytesThatAreNotText) { EXPECT_EQ(Kept(Stall().thread("caf\xc3\xa9\xc3"))->thread(), "caf\u00e9"); }

TEST(Codec, SkipsFieldsOfANewerWriter) {
    // At time 1, a tick with its one known field, and one more in the next slot.
    Decoder decoder;
    const gctap_event* event = decoder.decode(Tick::hook, "\x02\x06\x08\x2a");
    ASSERT_NE(event, nullptr);
    EXPECT_EQ(event_cast<Tick>(*event).utc_offset_s(), 4);
    EXPECT_EQ(event_cast<Tick>(*event).raw.present, 2U);
}

TEST(Codec, RefusesEveryCutAndANegativeDuration) {
    const std::vector spaces{Space().name("old").used_bytes(1 << 20)};
    const std::string whole = bytes_of(PauseEnd(1s).duration(2ms).cause("x").spaces(spaces));
    Decoder decoder;
    for (std::size_t size = 0; size < whole.size(); ++size) {
        EXPECT_EQ(decoder.decode(PauseEnd::hook, whole.substr(0, size)), nullptr) << size;
    }
    EXPECT_EQ(decoder.decode(PauseEnd::hook, bytes_of(PauseEnd().duration(-1ns))), nullptr);
}

TEST(Codec, WhatRandomBytesDecodeToSurvivesAnotherRound) {
    std::mt19937 random(1);
    Decoder first;
    Decoder second;
    int decoded = 0;
    for (int round = 0; round < 20'000; ++round) {
        std::string bytes(random() % 40, 0);
        for (char& byte : bytes) byte = static_cast<char>(random() % 3 == 0 ? random() : random() % 8);
        const std::uint32_t hook = random() % 24;
        const gctap_event* event = first.decode(hook, bytes);
        if (event == nullptr) continue;
        ++decoded;
        std::string once;
        std::string twice;
        encode(*event, once);
        encode(*second.decode(hook, once), twice);
        ASSERT_EQ(once, twice);
    }
    EXPECT_GT(decoded, 1000);
}

TEST(Schema, ACycleIsAlwaysTheFirstFieldAndAllFitOneWord) {
    for (std::uint32_t hook = 1; const gctap_schema* schema = gctap_schema_of(hook); ++hook) {
        for (const gctap_field& field : std::span(schema->fields, schema->count)) {
            EXPECT_LT(field.slot, 63U) << "the codec must learn the next presence word";
            EXPECT_TRUE(std::string_view(field.name) != "cycle" || field.slot == 1) << schema->name;
        }
    }
    EXPECT_EQ(cycle_of(Threads().cycle(0).raw.event), 0);
    EXPECT_EQ(cycle_of(Threads().raw.event), std::nullopt);
}

TEST(Timeline, SortsAndMovesLateEventsUp) {
    Timeline timeline;
    std::vector<std::pair<Ns, std::string>> seen;
    const auto note = [&](gctap_event& event) { seen.emplace_back(event.time_ns, event_cast<Stall>(event).kind()); };
    for (const auto& [time, kind] : {std::pair{3ms, "c"}, {1ms, "a"}, {9ms, "e"}, {1ms, "b"}}) {
        timeline.publish(Stall(time).kind(kind));
    }
    timeline.release(5ms, note);
    timeline.publish(Stall(2ms).kind("d"));
    timeline.release(9ms, note);
    using testing::Pair;
    EXPECT_THAT(seen,
                testing::ElementsAre(Pair(1ms, "a"), Pair(1ms, "b"), Pair(3ms, "c"), Pair(3ms, "d"), Pair(9ms, "e")));
}

TEST(Demand, TicksFallOnEveryMultipleOfEveryPeriod) {
    const Demand demand{0, 0, {500ms, 700ms}};
    std::vector<Ns> ticks{0ms};
    while (ticks.size() < 6) ticks.push_back(*demand.next_tick(ticks.back()));
    EXPECT_THAT(ticks, testing::ElementsAre(0ms, 500ms, 700ms, 1000ms, 1400ms, 1500ms));
}

}  // namespace
}  // namespace gctap
