#include "runtimes/hotspot/live/thread_table.h"

#include <gtest/gtest.h>

#include <random>

namespace gctap::hotspot {
namespace {

/// Keeps the last bytes that were listed for each thread's id, as a plugin would.
struct Listings : Sink {
    void take(const gctap_event& event) override {
        last.clear();
        for (const Thread& thread : event_cast<Threads>(event).threads()) {
            bytes[thread.id()] = thread.allocated_bytes().value();
            last +=
                std::string(thread.name()) + "=" + std::to_string(bytes[thread.id()]) + (thread.ended() ? "! " : " ");
        }
    }
    std::string last;
    std::map<std::int64_t, std::int64_t> bytes;
};

std::string listed(ThreadTable& table, Ns time = Ns::max()) {
    Listings listings;
    table.advance(time);
    table.publish(Threads(), listings);
    return listings.last;
}

TEST(ThreadTable, AppliesNothingBeforeItsTime) {
    ThreadTable table;
    table.enqueue({10, ThreadChange::started, 7, 0}, "worker");
    table.enqueue(Ns(20), {{7, 500}});
    table.enqueue({30, ThreadChange::seen, 7, 600}, "renamed");
    EXPECT_EQ(listed(table, Ns(9)), "");
    EXPECT_EQ(listed(table, Ns(29)), "worker=500 ");
    EXPECT_EQ(listed(table, Ns(30)), "renamed=600 ");
}

TEST(ThreadTable, ListsAnEndedThreadOnceAndApartFromTheNextOwnerOfItsTid) {
    ThreadTable table;
    table.enqueue({1, ThreadChange::started, 7, 0}, "first");
    table.enqueue({2, ThreadChange::ended, 7, 900}, "first");
    table.enqueue({3, ThreadChange::started, 7, 0}, "second");
    table.enqueue(Ns(4), {{7, 40}});
    EXPECT_EQ(listed(table), "first=900! second=40 ");
    EXPECT_EQ(listed(table), "second=40 ");
    EXPECT_EQ(table.allocated(), 940);
}

TEST(ThreadTable, AfterAnAttachCountsOldThreadsFromThenAndNewOnesFromTheirStart) {
    ThreadTable table;
    table.count_from_now();
    table.enqueue({1, ThreadChange::seen, 7, 1'000'000}, "old");
    table.enqueue({2, ThreadChange::started, 8, 16}, "new");
    table.enqueue(Ns(3), {{7, 1'000'300}, {8, 50}});
    EXPECT_EQ(listed(table), "old=300 new=50 ");
    EXPECT_EQ(table.allocated(), 350);
}

TEST(ThreadTable, IgnoresReadingsThatFallOrAreOfUnnamedThreads) {
    ThreadTable table;
    table.enqueue({1, ThreadChange::started, 7, 100}, "worker");
    table.enqueue(Ns(2), {{7, 60}, {7, unread}, {99, 5000}});
    EXPECT_EQ(listed(table), "worker=100 ");
    EXPECT_FALSE(table.changed());
}

TEST(ThreadTable, StillNamesMainAfterItHasBecomeDestroyJavaVM) {
    ThreadTable table;
    table.enqueue({1, ThreadChange::seen, 7, 0}, "main");
    table.enqueue({2, ThreadChange::ended, 7, 0}, "main");
    table.enqueue({3, ThreadChange::started, 7, 0}, "DestroyJavaVM");
    table.advance(Ns::max());
    EXPECT_EQ(table.name_of(7), "main");
    EXPECT_EQ(table.name_of(8), "");
}

TEST(ThreadTable, ListingsAddUpToWhatRandomThreadsAllocated) {
    std::mt19937 random(1);
    ThreadTable table;
    Listings listings;
    std::map<std::int64_t, std::int64_t> alive;
    std::int64_t total = 0;
    for (std::int64_t time = 1; time <= 5000; ++time) {
        const std::int64_t tid = 1 + random() % 20;
        const std::int64_t more = random() % 1000;
        if (!alive.contains(tid)) table.enqueue({time, ThreadChange::started, tid, 0}, "thread");
        total += more;
        alive[tid] += more;
        if (random() % 5 == 0) {
            table.enqueue({time, ThreadChange::ended, tid, alive.extract(tid).mapped()}, "thread");
        } else {
            table.enqueue(Ns(time), {{tid, alive[tid]}});
        }
        if (random() % 50 != 0 && time < 5000) continue;
        table.advance(Ns(time));
        table.publish(Threads(), listings);
    }
    std::int64_t sum = 0;
    for (const auto& [id, bytes] : listings.bytes) sum += bytes;
    EXPECT_EQ(sum, total);
    EXPECT_EQ(table.allocated(), total);
}

}  // namespace
}  // namespace gctap::hotspot
