#include <gmock/gmock.h>

#include <atomic>
#include <cstring>
#include <random>
#include <thread>

#include "ring/ring_reader.h"

namespace gctap {
namespace {

class Ring : public testing::Test {
protected:
    static constexpr std::uint64_t capacity = 4096;

    gctap_ring* ring() const { return written; }

    bool push(std::string_view bytes, std::uint32_t type = 1) const {
        void* room = gctap_ring_reserve(ring(), capacity, bytes.size());
        if (room != nullptr) gctap_ring_commit(std::memcpy(room, bytes.data(), bytes.size()), type);
        return room != nullptr;
    }

    std::vector<std::string> drain(bool writers_gone = false) {
        std::vector<std::string> records;
        reader.drain(writers_gone, [&](std::uint32_t, std::string_view bytes) { records.emplace_back(bytes); });
        return records;
    }

    RingReader reader{capacity};
    Fd memory = reader.take_memory();
    // ThreadSanitizer goes by addresses, so it sees the reader and the writers meet only in one mapping.
    gctap_ring* written = &reader.ring();
};

TEST_F(Ring, RecordsReadAndDroppedAreThoseAttemptedByManyWriters) {
    constexpr int writers = 4;
    constexpr int each = 20'000;
    std::atomic<int> running = writers;
    std::vector<std::thread> threads;
    for (std::uint32_t writer = 1; writer <= writers; ++writer) {
        threads.emplace_back([&, writer] {
            for (int count = 0; count < each; ++count) {
                if (!push(std::to_string(count) + std::string(count % 90, ' '), writer)) std::this_thread::yield();
            }
            --running;
        });
    }
    std::int64_t read = 0;
    std::vector<int> last(writers + 1, -1);
    const auto check = [&](std::uint32_t writer, std::string_view bytes) {
        const int count = std::stoi(std::string(bytes));
        EXPECT_EQ(bytes, std::to_string(count) + std::string(count % 90, ' '));
        EXPECT_LT(std::exchange(last.at(writer), count), count);
    };
    for (; running > 0; std::this_thread::yield()) read += reader.drain(false, check);
    for (std::thread& thread : threads) thread.join();
    read += reader.drain(true, check);
    EXPECT_FALSE(reader.damaged());
    EXPECT_GT(read, 0);
    EXPECT_EQ(read + reader.take_dropped(), writers * each);
}

TEST_F(Ring, AHalfDoneRecordHoldsUpTheRestUntilItsWriterIsGone) {
    push("before");
    gctap_ring_reserve(ring(), capacity, 40);
    push("between");
    ring()->written += 64;  // a writer that died before it wrote even its size
    push("after");
    EXPECT_THAT(drain(), testing::ElementsAre("before"));
    EXPECT_THAT(drain(true), testing::ElementsAre("between", "after"));
    EXPECT_EQ(reader.take_dropped(), 2);
}

TEST_F(Ring, CannotBeShrunkUnderTheReader) { EXPECT_NE(ftruncate(memory.get(), 0), 0); }

TEST_F(Ring, NoScribbleMakesTheReaderOrAWriterLeaveIt) {
    std::mt19937_64 random(1);
    int damaged = 0;
    for (int round = 0; round < 500; ++round) {
        RingReader victim(capacity);
        written = &victim.ring();
        for (int step = 0; step < 40; ++step) {
            push(std::string(random() % 300, 'x'));
            char* area = reinterpret_cast<char*>(written) +
                         (random() % 8 == 0 ? random() % 192 : GCTAP_RING_HEADER_BYTES + random() % capacity);
            *area = static_cast<char>(random());
            victim.drain(step % 2 == 0,
                         [](std::uint32_t, std::string_view bytes) { ASSERT_LT(bytes.size(), capacity); });
            EXPECT_GE(victim.take_dropped(), 0);
        }
        damaged += victim.damaged() ? 1 : 0;
    }
    EXPECT_GT(damaged, 50);
}

}  // namespace
}  // namespace gctap
