#include <gtest/gtest.h>

#include "runtimes/dotnet/assembly.h"
#include "runtimes/dotnet/collections.h"
#include "runtimes/dotnet/settings.h"

namespace gctap::dotnet {
namespace {

using namespace std::string_literals;

/// Plays the runtime's events, in orders that a real one gives only now and then.
class DotnetEvents : public testing::Test, public Collections::Listener {
protected:
    enum : std::uint32_t { for_gc = 1, to_prepare = 6, blocking = 0, background = 1 };

    void on_suspension(const Suspension& suspension) override {
        told_ += std::to_string(suspension.requested.count()) + "-" + std::to_string(suspension.restarted.count());
        for (const Collection& each : suspension.collections) told_ += " gc" + std::to_string(each.number);
        if (suspension.background) told_ += suspension.begins_background ? " begins" : " marks";
        told_ += "; ";
    }
    void on_background_end(const Collection& collection, const std::optional<CpuReading>& /*cpu*/) override {
        told_ += "ended " + std::to_string(collection.number) + "; ";
    }
    void on_abandoned(const Collection& collection, Ns /*time*/) override {
        told_ += "abandoned " + std::to_string(collection.number) + "; ";
    }
    void on_missed(std::int64_t count, Ns /*time*/) override { told_ += "missed " + std::to_string(count) + "; "; }

    void fire(std::int64_t time, std::uint32_t id, const std::vector<std::uint32_t>& words = {}) {
        const std::string_view payload(reinterpret_cast<const char*>(words.data()), 4 * words.size());
        for (int copy = 0; copy < sessions_; ++copy)
            EXPECT_TRUE(collections_.add({time, thread_, 0, 0, gaps_, id, 1}, payload));
    }
    void suspend(std::int64_t time, std::uint32_t reason = for_gc) {
        fire(time, DOTNET_SUSPEND_BEGIN, {reason});
        fire(time + 1, DOTNET_SUSPEND_END);
    }
    void collect(std::int64_t time, std::uint32_t number, std::uint32_t type = blocking) {
        fire(time, DOTNET_GC_START, {number, 0, 0, type});
        fire(time + 1, DOTNET_GC_END, {number, 0});
    }
    void restart(std::int64_t time) {
        fire(time - 1, DOTNET_RESTART_BEGIN);
        fire(time, DOTNET_RESTART_END);
    }

    Collections collections_{*this};
    std::string told_;
    std::uint64_t thread_ = 1;
    std::uint64_t gaps_ = 0;
    int sessions_ = 1;
};

TEST_F(DotnetEvents, ABackgroundCollectionBeginsWithAYoungOneAndAnotherThreadRestarts) {
    sessions_ = 2;
    suspend(10);
    fire(12, DOTNET_GC_START, {1, 2, 0, background});
    collect(13, 2);
    thread_ = 2;
    restart(20);
    suspend(30, to_prepare);
    restart(40);
    fire(50, DOTNET_GC_END, {1, 2});
    EXPECT_EQ(told_, "10-20 gc2 begins; 30-40 marks; ended 1; ");
}

TEST_F(DotnetEvents, ABackgroundCollectionThatEndsInItsFirstStopWasABlockingOne) {
    suspend(10);
    collect(12, 1, background);
    restart(20);
    EXPECT_EQ(told_, "10-20 gc1; ");
}

TEST_F(DotnetEvents, AThreadThatWaitsForAnothersStopDoesNotCountItTwice) {
    suspend(10);
    thread_ = 2;
    fire(12, DOTNET_SUSPEND_BEGIN, {for_gc});
    thread_ = 1;
    collect(13, 1);
    fire(19, DOTNET_RESTART_BEGIN);
    thread_ = 2;
    fire(25, DOTNET_SUSPEND_END);
    collect(26, 2);
    thread_ = 1;
    fire(28, DOTNET_RESTART_END);
    thread_ = 2;
    restart(40);
    EXPECT_EQ(told_, "10-19 gc1; 19-40 gc2; ");
}

TEST_F(DotnetEvents, AGapDoesNotJoinTheHalvesOfTwoStops) {
    suspend(10);
    collect(12, 1);
    gaps_ = 70;
    restart(5000);
    suspend(6000);
    collect(6002, 9);
    restart(6010);
    EXPECT_EQ(told_, "missed 7; 6000-6010 gc9; ");
    EXPECT_EQ(collections_.open_since(), std::nullopt);
}

TEST(DotnetNames, TypesAreWrittenAsInCSharp) {
    EXPECT_EQ(source_name("System.Int32[,][]"), "int[,][]");
    EXPECT_EQ(source_name("Shop.String"), "Shop.String");
    EXPECT_EQ(source_name("Shop.Map`2+Entry[System.String,Shop.Box`1[System.Byte[]]][]"),
              "Shop.Map.Entry<string, Shop.Box<byte[]>>[]");
}

TEST(DotnetSettings, TheHeapsLimitIsTheUsersOrThreeQuartersOfAContainer) {
    constexpr std::int64_t memory = 400 << 20;
    EXPECT_EQ(Settings("", "").heap_limit(memory, false), std::nullopt);
    EXPECT_EQ(Settings("", "").heap_limit(memory, true), 300 << 20);
    EXPECT_EQ(Settings("", "COMPlus_GCHeapHardLimitPercent=1E\0"s).heap_limit(memory, true), 120 << 20);
    const std::string config = "\xef\xbb\xbf{\r\n\"System.GC.HeapHardLimit\" :\r\n \"0xA00000\"}";
    EXPECT_EQ(Settings(config, "").heap_limit(memory, true), 10 << 20);
    EXPECT_EQ(Settings(config, "DOTNET_GCHeapHardLimit=100000\0"s).heap_limit(memory, true), 1 << 20);
}

}  // namespace
}  // namespace gctap::dotnet
