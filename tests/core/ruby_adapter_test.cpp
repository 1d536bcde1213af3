#include <gtest/gtest.h>

#include <random>

#include "events/codec.h"
#include "runtimes/ruby/descriptor.h"
#include "runtimes/ruby/records.h"

namespace gctap {
namespace {

/// Notes how cycles and pauses end, and fails on an event that a decoder would refuse.
class RubyAdapter : public testing::Test, public Sink {
protected:
    RubyAdapter() {
        demand_.hooks = ~std::uint64_t{0};
        adapter_ = ruby::adapt({*this, ring_, demand_});
        adapter_->poll();
    }

    void take(const gctap_event& event) override {
        std::string bytes;
        encode(event, bytes);
        EXPECT_NE(Decoder().decode(event.hook, bytes), nullptr) << "hook " << event.hook;
        if (event.hook == CycleStart::hook) ++open_;
        if (event.hook == CycleEnd::hook) {
            --open_;
            told_.append(name_of(event_cast<CycleEnd>(event).outcome())).append("; ");
        }
        if (event.hook != PauseEnd::hook) return;
        told_.append(event_cast<PauseEnd>(event).kind()).append(":");
        for (const PausePhase& phase : event_cast<PauseEnd>(event).phases())
            told_.append(" ").append(phase.name()).append(" ").append(std::to_string(phase.duration().count()));
        told_ += "; ";
    }

    static std::string bytes_of(const ruby_record& record) {
        return {reinterpret_cast<const char*>(&record), sizeof record};
    }
    void send(std::uint32_t type, const ruby_record& record) {
        EXPECT_TRUE(adapter_->on_record(type, bytes_of(record)));
    }

    RingReader ring_;
    Demand demand_;
    std::unique_ptr<Adapter> adapter_;
    int open_ = 0;
    std::string told_;
};

TEST_F(RubyAdapter, EachStepIsAPauseAndStepsOfAnUnseenCycleAreSkipped) {
    send(RUBY_RECORD_STEP, {.time = 1, .cycle = 4});
    send(RUBY_RECORD_STOP, {.time = 2, .cycle = 4, .ends_cycle = 1});
    send(RUBY_RECORD_START, {.time = 10, .cycle = 5, .major = 1});
    send(RUBY_RECORD_STOP, {.time = 12, .cycle = 5, .major = 1});
    send(RUBY_RECORD_STEP, {.time = 20, .cycle = 5, .major = 1});
    send(RUBY_RECORD_STOP, {.time = 29, .cycle = 5, .marked_at = 25, .major = 1});
    send(RUBY_RECORD_STEP, {.time = 40, .cycle = 5, .major = 1, .sweeping = 1});
    send(RUBY_RECORD_STOP, {.time = 43, .cycle = 5, .major = 1, .sweeping = 1, .ends_cycle = 1});
    send(RUBY_RECORD_START, {.time = 50, .cycle = 6});
    adapter_->finish(Ns(60));
    EXPECT_EQ(
        told_,
        "major: marking 2; incremental mark: marking 5 sweeping 4; lazy sweep: sweeping 3; complete; abandoned; ");
}

TEST_F(RubyAdapter, MakesWholeCyclesOfDamagedRecords) {
    std::mt19937 random(7);
    const std::string survey = std::string("\x28\0\0\0\2\0\0\0", 8) + std::string(16, '\1');
    int refused = 0;
    for (int index = 0; index < 20000; ++index) {
        const std::uint8_t last = index % 4 == 3 ? 1 : 0;
        std::string bytes =
            bytes_of({index, index / 4, index, 80, 40, 2, index, index, 9, 14, 1, 1, 1, last, last, 1}) + survey;
        bytes[random() % bytes.size()] = static_cast<char>(random());
        if (random() % 8 == 0) bytes.resize(random() % bytes.size());
        const std::uint32_t type = index % 2 == 1 ? RUBY_RECORD_STOP : RUBY_RECORD_START + index % 4 / 2;
        refused += adapter_->on_record(type, bytes) ? 0 : 1;
        ASSERT_TRUE(open_ == 0 || open_ == 1);
    }
    EXPECT_GT(refused, 1000);
    EXPECT_NE(told_.find("complete"), std::string::npos);
}

}  // namespace
}  // namespace gctap
