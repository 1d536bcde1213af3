#include "output/stream.h"

#include <gtest/gtest.h>

#include <array>
#include <thread>

namespace gctap {
namespace {

TEST(Stream, AReaderThatIsLateGetsWholeRecordsInOrderAndTheRestAreRefused) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const Fd read_end(ends[0]);
    std::string accepted;
    std::string received;
    int refused = 0;
    std::thread reader;
    {
        Stream stream(Fd(ends[1]), Pace::live);
        for (int number = 0; number < 2000; ++number) {
            const std::string record = std::to_string(number) + std::string(5000, '.') + "\n";
            if (stream.write(record)) {
                accepted += record;
            } else if (++refused == 10) {
                reader = std::thread([&] {
                    std::array<char, 4096> part{};
                    for (ssize_t size = 0; (size = read(read_end.get(), part.data(), part.size())) > 0;) {
                        received.append(part.data(), size);
                    }
                });
            }
        }
        while (reader.joinable() && stream.drain() > 0) std::this_thread::yield();
    }
    ASSERT_GE(refused, 10);
    reader.join();
    EXPECT_TRUE(received == accepted);
}

}  // namespace
}  // namespace gctap
