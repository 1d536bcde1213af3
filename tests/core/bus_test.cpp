// The bus, and what stands between it and a plugin in another process.
#include "bus/bus.h"

#include <gctap/schema.h>
#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "isolation/backlog.h"
#include "isolation/shedder.h"
#include "system/clock.h"

namespace gctap {
namespace {

using testing::ElementsAre;

/// Writes down each event as "HOOK[ CYCLE]@MS".
class Witness : public Tracer {
public:
    Witness() { wanted.add<ProcessStart, ProcessEnd, Unavailable, CycleStart, CycleEnd, PauseEnd>(); }

    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return wanted; }
    void join(const ProcessStart& /*process*/) override {}
    void leave(const ProcessStart& process) override { left_at = time_of(process); }
    void flush() override {}
    void finish() override { heard.emplace_back("finish"); }
    bool attend() override { return true; }
    std::optional<std::int64_t> only_pid() const override { return pid; }

    std::vector<Listener> listeners(const ProcessStart& /*process*/) override {
        const auto call = [](void* self, const gctap_event* event) {
            std::string line = gctap_schema_of(event->hook)->name;
            if (const auto cycle = cycle_of(*event)) line += " " + std::to_string(*cycle);
            if (event->hook == Unavailable::hook) line += " " + std::string(event_cast<Unavailable>(*event).name());
            static_cast<Witness*>(self)->heard.push_back(line + "@" + std::to_string(Ns(event->time_ns) / 1ms));
        };
        std::vector<Listener> all;
        for (std::uint32_t hook = 0; hook < hook_limit; ++hook) {
            if (wanted.wants_hook(hook)) all.push_back({hook, call, this});
        }
        return all;
    }

    using Tracer::ask_attention;
    Demand wanted;
    std::optional<std::int64_t> pid;
    std::vector<std::string> heard;
    Ns left_at{};

private:
    std::string name_ = "witness";
};

class BusTest : public testing::Test {
protected:
    Witness& add() { return static_cast<Witness&>(bus.add(std::make_unique<Witness>())); }

    Channel& open() {
        const std::array given{Capability().name("cycle_start"), Capability().name("cycle_end"),
                               Capability().name("pause_end")};
        return bus.open(ProcessStart().id(1).capabilities(given));
    }

    Bus bus;
};

TEST_F(BusTest, ALateTracerGetsProcessStartAndThenWholeCycles) {
    const Witness& early = add();
    Channel& channel = open();
    channel.publish(CycleStart(1ms).cycle(1));
    const Witness& late = add();
    channel.publish(CycleStart(2ms).cycle(2));
    channel.publish(PauseEnd(3ms).cycle(1));
    channel.publish(PauseEnd(4ms).cycle(2));
    channel.publish(CycleEnd(5ms).cycle(1));
    channel.publish(CycleEnd(6ms).cycle(2));
    EXPECT_THAT(late.heard, ElementsAre("process_start@1", "cycle_start 2@2", "pause_end 2@4", "cycle_end 2@6"));
    EXPECT_EQ(early.heard.size(), 7);
}

TEST_F(BusTest, ARemovedTracerFinishesAndItsTimeNeverGoesBack) {
    Witness& witness = add();
    Channel& channel = open();
    for (int time = 1; time <= 500; ++time) channel.publish(PauseEnd(time * 1ms).cycle(1));
    const auto removed = bus.remove(witness);
    channel.publish(PauseEnd(501ms).cycle(1));
    ASSERT_EQ(witness.heard.size(), 503);
    EXPECT_EQ(witness.heard[501], "process_end@500");
    EXPECT_EQ(witness.heard[502], "finish");
    EXPECT_EQ(witness.left_at, 500ms);
    EXPECT_EQ(bus.demand(), Demand{});
}

TEST_F(BusTest, WhatIsWithdrawnIsToldOnceAndToLaterTracersToo) {
    const Witness& early = add();
    Channel& channel = open();
    channel.publish(Unavailable(1ms).name("pause_end").reason("gone"));
    channel.publish(Unavailable(2ms).name("pause_end").reason("gone"));
    EXPECT_THAT(early.heard, ElementsAre("process_start@0", "unavailable pause_end@1"));
    EXPECT_THAT(add().heard, ElementsAre("process_start@2", "unavailable pause_end@2"));
}

TEST_F(BusTest, DemandFollowsATracerThatChangesIt) {
    Witness& witness = add();
    Channel& channel = open();
    const std::int64_t generation = bus.generation();
    witness.ask_attention();
    bus.flush();
    EXPECT_EQ(bus.generation(), generation);
    witness.wanted.add<Stop>();
    witness.ask_attention();
    bus.flush();
    EXPECT_GT(bus.generation(), generation);
    EXPECT_TRUE(bus.demand().wants<Stop>());
    channel.publish(Stop(3ms));
    EXPECT_EQ(witness.heard.back(), "stop@3");
}

TEST_F(BusTest, ATracerOfOneProcessAddsItsDemandToThatProcessAlone) {
    Channel& first = bus.open(ProcessStart().id(1).pid(10));
    Channel& second = bus.open(ProcessStart().id(2).pid(20));
    const std::int64_t generation = bus.generation(20);
    auto made = std::make_unique<Witness>();
    made->pid = 10;
    made->wanted = {};
    made->wanted.add<Stop>();
    auto& viewer = static_cast<Witness&>(bus.add(std::move(made)));
    first.publish(Stop(1ms));
    second.publish(Stop(2ms));
    EXPECT_THAT(viewer.heard, ElementsAre("stop@1"));
    EXPECT_EQ(bus.demand(20), Demand{});
    EXPECT_EQ(bus.generation(20), generation);

    add();
    EXPECT_TRUE(bus.demand(10).wants<Stop>() && bus.demand(10).wants<PauseEnd>());
    EXPECT_FALSE(bus.demand(20).wants<Stop>());
    const std::int64_t with_viewer = bus.generation(10);
    bus.close(second, ProcessEnd(3ms));
    bus.remove(viewer);
    EXPECT_EQ(bus.demand(10), bus.demand());
    EXPECT_NE(bus.generation(10), with_viewer);
}

TEST(Shedder, GivesAllOfACycleOrNoneAndCountsTheRest) {
    std::mt19937 random(7);
    Shedder shedder(~std::uint64_t{0});
    std::map<std::int64_t, std::set<bool>> verdicts;
    std::vector<std::int64_t> open;
    std::int64_t dropped = 0;
    std::int64_t told = 0;
    const auto offer = [&](const auto& event) {
        const bool admitted = shedder.admits(event.raw.event, random() % 2 == 0);
        verdicts[event.cycle()].insert(admitted);
        dropped += admitted ? 0 : 1;
        if (const auto news = shedder.take_loss({})) told += news->count();
    };
    for (std::int64_t step = 0; step < 3000; ++step) {
        if (open.size() < 3) offer(CycleStart().cycle(open.emplace_back(step)));
        const std::int64_t cycle = open[random() % open.size()];
        offer(PauseEnd().cycle(cycle));
        if (random() % 3 != 0) continue;
        offer(CycleEnd().cycle(cycle));
        std::erase(open, cycle);
    }
    for (const auto& [cycle, seen] : verdicts) EXPECT_EQ(seen.size(), 1) << cycle;
    EXPECT_GT(dropped, 1000);
    EXPECT_EQ(told, dropped);
    EXPECT_TRUE(shedder.admits(Threads().at(Moment::exit).raw.event, true));
    EXPECT_TRUE(shedder.admits(ProcessEnd().raw.event, true));
    EXPECT_FALSE(shedder.admits(Stop().raw.event, true));
}

std::vector<std::uint32_t> unsent_kinds(Backlog& backlog) {
    std::string bytes;
    backlog.take_unsent(bytes, SIZE_MAX);
    std::vector<std::uint32_t> kinds;
    FrameHeader header{};
    for (std::size_t at = 0; at < bytes.size(); at += sizeof header + header.size) {
        std::memcpy(&header, bytes.data() + at, sizeof header);
        kinds.push_back(header.kind);
    }
    return kinds;
}

TEST(Backlog, ANewWorkerGoesOnAfterTheEventThatKilledTheOld) {
    Backlog backlog;
    const auto push = [&](const auto&... events) { (backlog.push(events.raw.event, 1, Ns::max()), ...); };
    push(ProcessStart(), Unavailable(), CycleStart().cycle(1), PauseEnd().cycle(1), CycleEnd().cycle(1), ProcessEnd());
    EXPECT_EQ(unsent_kinds(backlog).size(), 6);
    backlog.acknowledge(3);
    EXPECT_EQ(backlog.oldest_kind(), PauseEnd::hook);
    EXPECT_EQ(backlog.abandon(1, ~std::uint64_t{0}), 1);
    backlog.rewind();
    EXPECT_THAT(unsent_kinds(backlog), ElementsAre(ProcessStart::hook, Unavailable::hook, skip_frame, Lost::hook,
                                                   CycleEnd::hook, ProcessEnd::hook));
    // The plugin can write any count there.
    backlog.acknowledge(UINT64_MAX);
    EXPECT_EQ(backlog.bytes(), 0);
    backlog.rewind();
    EXPECT_TRUE(backlog.empty());
}

}  // namespace
}  // namespace gctap
