#include "runtimes/shared/java/allocation_sites.h"

#include <gtest/gtest.h>

#include "system/clock.h"

namespace gctap::jvmti {
namespace {

constexpr std::int64_t megabyte = 1 << 20;

class SampledSites : public testing::Test, protected Sink {
protected:
    void take(const gctap_event& event) override {
        if (event.hook == Survivors::hook) {
            live_bytes_ = event_cast<Survivors>(event).bytes();
            for (const AllocationSite& site : event_cast<Survivors>(event).sites())
                errors_[std::string(site.object_class())] = site.error_bytes();
        }
        if (event.hook != AllocationSample::hook) return;
        allocated_bytes_ += event_cast<AllocationSample>(event).bytes();
        ++events_;
    }

    /// Samples an object of one megabyte, which the next sweep finds alive with this weight.
    void keep(Ns time, const std::string& type, std::int64_t weight, bool humongous) {
        StackHeader header{time.count(), StackReason::sample, 1, megabyte, megabyte, std::ssize(alive_)};
        header.needs_marking = humongous ? 1 : 0;
        ASSERT_TRUE(sites_.add_sample({header, "main", type}));
        alive_.push_back({header.slot, header.time, weight});
    }

    std::optional<std::int64_t> live_bytes_after(Scope scope, Ns start, Ns end) {
        sites_.cycle_ended({start, end}, scope, false);
        sites_.add_sweep(end, alive_);
        sites_.publish_until(end, false);
        return live_bytes_;
    }

    AllocationSites sites_{*this};
    std::vector<LiveObject> alive_;
    std::optional<std::int64_t> live_bytes_;
    std::map<std::string, std::optional<std::int64_t>> errors_;
    std::int64_t allocated_bytes_ = 0;
    int events_ = 0;
};

TEST_F(SampledSites, AnObjectSurvivesOnlyACycleThatBeganAfterIt) {
    keep(1s, "[B", megabyte, false);
    keep(3s, "[B", megabyte, false);
    EXPECT_EQ(live_bytes_after(Scope::global, 2s, 4s), megabyte);
}

TEST_F(SampledSites, HumongousObjectsSurviveOnlyAMarkingOfTheWholeHeap) {
    keep(1s, "[B", 10 * megabyte, true);
    keep(1s, "[B", 10 * megabyte, true);
    EXPECT_EQ(live_bytes_after(Scope::local, 2s, 3s), 0);
    EXPECT_EQ(live_bytes_after(Scope::global, 4s, 5s), 20 * megabyte);
}

TEST_F(SampledSites, OnlyASampleThatStandsForOthersHasAnError) {
    keep(1s, "[B", megabyte, false);
    // Each of these was sampled with a chance of a half, so their count is binomial, with a variance of 16 / 4.
    for (int sample = 0; sample < 8; ++sample) keep(1s, "[I", 2 * megabyte, false);
    EXPECT_EQ(live_bytes_after(Scope::global, 2s, 3s), 17 * megabyte);
    EXPECT_EQ(errors_["byte[]"], 0);
    EXPECT_EQ(errors_["int[]"], 2 * (2 * megabyte));
}

TEST_F(SampledSites, TheOneBufferInUseIsNoLeak) {
    keep(1s, "[B", 19 * megabyte, true);
    EXPECT_EQ(live_bytes_after(Scope::global, 2s, 3s), megabyte);
}

TEST_F(SampledSites, AHundredThousandSitesMakeFewEventsWithTheSameTotal) {
    std::int64_t total = 0;
    for (std::int64_t site = 0; site < 100'000; ++site) {
        const StackHeader header{1, StackReason::sample, 1, 16, (1 + site % 7) * megabyte};
        ASSERT_TRUE(sites_.add_sample({header, "main", "LType" + std::to_string(site) + ";"}));
        total += header.weight;
    }
    sites_.publish_until(1s, false);
    EXPECT_LE(events_, 100);
    EXPECT_NEAR(static_cast<double>(allocated_bytes_) / static_cast<double>(total), 1, 0.011);
}

}  // namespace
}  // namespace gctap::jvmti
