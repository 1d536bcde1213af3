#include "runtimes/hotspot/live/private_log_tail.h"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <random>

namespace gctap::hotspot {
namespace {

class PrivateLog : public testing::Test {
protected:
    static std::string line(int number) { return "[1ns][7   ] " + std::to_string(number) + "\n"; }

    void write_to_file(std::string_view text) {
        ASSERT_EQ(write(file.get(), text.data(), text.size()), text.size());
        file_bytes += static_cast<std::int64_t>(text.size());
    }

    void visit() {
        tail.visit([&](const LogLine& each) { read.push_back(std::stoi(std::string(each.message))); });
    }

    Fd file{memfd_create("log", MFD_ALLOW_SEALING)};
    PrivateLogTail tail{Fd(dup(file.get()))};
    std::int64_t file_bytes = 0;
    std::vector<int> read;
};

// The JVM goes on writing between the look, the draining of the ring and the visit.
TEST_F(PrivateLog, LinesKeepTheirOrderWhicheverWayEachComes) {
    std::mt19937 random(1);
    std::vector<std::pair<LineHeader, std::string>> ring;
    std::vector<int> written;
    std::int64_t told = 0;
    const auto write_some = [&] {
        for (auto count = random() % 4; count > 0; --count) {
            written.push_back(static_cast<int>(written.size()));
            if (random() % 2 == 0) {
                write_to_file(line(written.back()));
            } else {
                const bool has_grown = std::exchange(told, file_bytes) != file_bytes;
                ring.emplace_back(LineHeader{has_grown ? file_bytes : 0}, line(written.back()));
            }
        }
    };
    for (int poll = 3000; poll >= 0; --poll) {
        tail.look();
        if (poll > 0) write_some();
        for (const auto& [header, text] : std::exchange(ring, {})) tail.add(header, text);
        if (poll > 0) write_some();
        visit();
    }
    EXPECT_EQ(read, written);
    EXPECT_FALSE(tail.take_loss());
}

TEST_F(PrivateLog, HalfALineWaitsForItsEnd) {
    write_to_file("[1ns][7] 4");
    tail.look();
    visit();
    write_to_file("2\n");
    tail.look();
    visit();
    EXPECT_THAT(read, testing::ElementsAre(42));
}

TEST_F(PrivateLog, ALineThatTheJvmWritesTwiceIsReadOnce) {
    write_to_file("[5ns][7] 1\n[6ns][8] 2\n[5ns][7] 1\n");
    tail.look();
    visit();
    for (const char* text : {"[6ns   ][8] 2\n", "[6ns][8] 3\n", "[7ns][8] 3\n"}) tail.add({}, text);
    visit();
    EXPECT_THAT(read, testing::ElementsAre(1, 2, 3, 3));
}

TEST_F(PrivateLog, APlacePastTheEndOfTheFileLosesNothing) {
    write_to_file(line(1));
    tail.add({std::int64_t{1} << 60}, line(2));
    visit();
    EXPECT_THAT(read, testing::ElementsAre(1, 2));
}

}  // namespace
}  // namespace gctap::hotspot
