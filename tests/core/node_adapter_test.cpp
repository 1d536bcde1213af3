#include <gtest/gtest.h>

#include <random>

#include "events/codec.h"
#include "runtimes/node/descriptor.h"
#include "runtimes/node/records.h"

namespace gctap {
namespace {

constexpr std::int64_t megabyte = 1 << 20;

/// Sums samples by their innermost function, and fails on an event that a decoder would refuse.
class NodeAdapter : public testing::Test, public Sink {
protected:
    void take(const gctap_event& event) override {
        std::string bytes;
        encode(event, bytes);
        EXPECT_NE(Decoder().decode(event.hook, bytes), nullptr) << "hook " << event.hook;
        if (event.hook == Survivors::hook) surviving_ = event_cast<Survivors>(event).bytes();
        if (event.hook != AllocationSample::hook) return;
        const auto& sample = event_cast<AllocationSample>(event);
        if (!sample.stack().empty())
            allocated_[std::string(sample.stack()[0].function())] += static_cast<double>(sample.bytes());
    }

    template <class Record>
    static std::string bytes_of(const Record& record) {
        return {reinterpret_cast<const char*>(&record), sizeof record};
    }

    /// An object of this size is certain to be sampled, so it stands for itself.
    static std::string sample(std::int64_t id, const std::string& function) {
        return bytes_of(node_sample_record{0, id, 16 * megabyte}) + bytes_of(std::int64_t{1}) + function + '\0' + '\0';
    }

    static std::string census(std::int64_t allocated, const std::vector<std::int64_t>& held) {
        std::string bytes = bytes_of(node_census_record{0, allocated, 1, NODE_BEFORE_YOUNG});
        for (const std::int64_t id : held) bytes += bytes_of(id);
        return bytes;
    }

    RingReader ring_;
    Demand demand_;
    std::unique_ptr<Adapter> adapter_ = node::adapt({*this, ring_, demand_});
    std::map<std::string, double> allocated_;
    std::int64_t surviving_ = 0;
};

TEST_F(NodeAdapter, SharesWhatDiedUnseenAmongTheSitesThatDieYoung) {
    adapter_->on_record(NODE_RECORD_SAMPLE, sample(1, "keep"));
    adapter_->on_record(NODE_RECORD_SAMPLE, sample(2, "before"));
    adapter_->on_record(NODE_RECORD_CENSUS, census(32 * megabyte, {1, 2}));
    // Samples 3 to 6 die while readings are left out.
    adapter_->on_record(NODE_RECORD_SAMPLE, sample(7, "after"));
    adapter_->on_record(NODE_RECORD_CENSUS, census(80 * megabyte, {1, 7}));
    adapter_->on_record(NODE_RECORD_CENSUS, census(0, {1}));
    adapter_->finish(Ns(1));
    EXPECT_EQ(allocated_,
              (decltype(allocated_){{"keep", 16 * megabyte}, {"before", 48 * megabyte}, {"after", 48 * megabyte}}));
    EXPECT_EQ(surviving_, 16 * megabyte);
}

TEST_F(NodeAdapter, MakesWellFormedEventsOfDamagedRecords) {
    std::mt19937 random(7);
    int refused = 0;
    for (std::int64_t id = 1; id < 20000; ++id) {
        std::string bytes = id % 3 != 0 ? sample(id, "site") : census(megabyte, {id - 4, id - 1});
        bytes[random() % bytes.size()] = static_cast<char>(random());
        if (random() % 8 == 0) bytes.resize(random() % bytes.size());
        refused += adapter_->on_record(id % 3 != 0 ? NODE_RECORD_SAMPLE : NODE_RECORD_CENSUS, bytes) ? 0 : 1;
        if (id % 1000 == 0) adapter_->settle(std::chrono::seconds(id));
    }
    EXPECT_GT(refused, 0);
    EXPECT_GT(allocated_["site"], 0);
}

}  // namespace
}  // namespace gctap
