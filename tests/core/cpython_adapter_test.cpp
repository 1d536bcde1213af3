#include <gtest/gtest.h>

#include <random>

#include "events/codec.h"
#include "runtimes/cpython/descriptor.h"
#include "runtimes/cpython/records.h"

namespace gctap {
namespace {

/// Counts the cycles that are open, and fails on an event that a decoder would refuse.
class CpythonAdapter : public testing::Test, public Sink {
protected:
    CpythonAdapter() {
        demand_.hooks = ~std::uint64_t{0};
        adapter_ = cpython::adapt({*this, ring_, demand_});
        adapter_->poll();
    }

    void take(const gctap_event& event) override {
        std::string bytes;
        encode(event, bytes);
        EXPECT_NE(Decoder().decode(event.hook, bytes), nullptr) << "hook " << event.hook;
        if (event.hook == CycleStart::hook) ++open_;
        if (event.hook == CycleEnd::hook) --open_;
        if (event.hook == CycleEnd::hook) outcomes_.push_back(event_cast<CycleEnd>(event).outcome());
    }

    static std::string bytes_of(const cpython_record& record) {
        return {reinterpret_cast<const char*>(&record), sizeof record};
    }

    RingReader ring_;
    Demand demand_;
    std::unique_ptr<Adapter> adapter_;
    int open_ = 0;
    std::vector<Outcome> outcomes_;
};

TEST_F(CpythonAdapter, AbandonsACycleWhoseStopWasLostAndSkipsOneWhoseStartWas) {
    EXPECT_TRUE(adapter_->on_record(CPYTHON_RECORD_START, bytes_of({10, 1})));
    EXPECT_TRUE(adapter_->on_record(CPYTHON_RECORD_STOP, bytes_of({20, 2})));
    EXPECT_TRUE(adapter_->on_record(CPYTHON_RECORD_START, bytes_of({30, 3})));
    EXPECT_TRUE(adapter_->on_record(CPYTHON_RECORD_STOP, bytes_of({40, 3})));
    EXPECT_TRUE(adapter_->on_record(CPYTHON_RECORD_START, bytes_of({50, 4})));
    adapter_->finish(Ns(60));
    EXPECT_EQ(outcomes_, (std::vector{Outcome::abandoned, Outcome::complete, Outcome::abandoned}));
}

TEST_F(CpythonAdapter, MakesWholeCyclesOfDamagedRecords) {
    std::mt19937 random(7);
    const std::string survey = std::string(16, '\1') + "  1  32  4  1000  20\n7 unused pools * 16384 bytes\n";
    int refused = 0;
    for (int index = 0; index < 20000; ++index) {
        const cpython_record record{.time = index,
                                    .cycle = index / 2,
                                    .gc_cpu = index,
                                    .process_cpu = 2 * std::int64_t{index},
                                    .freed = 3,
                                    .tid = 9,
                                    .arenas = 5,
                                    .addresses = 2,
                                    .arena_shift = 20,
                                    .generation = 2};
        std::string bytes = bytes_of(record) + survey;
        bytes[random() % bytes.size()] = static_cast<char>(random());
        if (random() % 8 == 0) bytes.resize(random() % bytes.size());
        refused += adapter_->on_record(CPYTHON_RECORD_START + index % 2, bytes) ? 0 : 1;
        ASSERT_TRUE(open_ == 0 || open_ == 1);
    }
    adapter_->finish(Ns(20000));
    EXPECT_EQ(open_, 0);
    EXPECT_GT(refused, 0);
    EXPECT_GT(std::count(outcomes_.begin(), outcomes_.end(), Outcome::complete), 0);
}

}  // namespace
}  // namespace gctap
