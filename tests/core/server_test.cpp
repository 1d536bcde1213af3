#include "live/server.h"

#include <gctap/source.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include "runtimes/hotspot/live/hotspot.h"
#include "runtimes/hotspot/probe/records.h"
#include "system/clock.h"

namespace gctap {
namespace {

TEST(Server, SleepsWhileItHasNoDescriptorAndThenAccepts) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer's check of an object's type needs descriptors of its own";
#endif
    Loop loop;
    Bus bus;
    Console console(Pace::replay);
    Server server({loop, bus, console}, {});
    const std::string name = server.address().substr(GCTAP_TOKEN_LENGTH + 2);
    sockaddr_un address{AF_UNIX};
    const std::size_t size = offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, name.size());
    const Fd client(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0));
    ASSERT_EQ(connect(client.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ASSERT_EQ(send(client.get(), "?", 1, 0), 1);

    rlimit usual{};
    getrlimit(RLIMIT_NOFILE, &usual);
    const rlimit none{0, usual.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
    const Ns cpu_before = read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(Ns{});
    Ns cpu{};
    int polls = 0;
    server.after_poll = [&] {
        if (++polls == 3) {
            cpu = read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(Ns::max()) - cpu_before;
            setrlimit(RLIMIT_NOFILE, &usual);
        }
        if (polls == 5) loop.stop();
    };
    loop.run();
    // Three polls are 300 ms apart in all. A loop that sleeps makes a few system calls in that time.
    EXPECT_LT(cpu, 30ms);
    char answer = 0;
    EXPECT_EQ(recv(client.get(), &answer, 1, 0), 0) << "the server has read the bad hello, and hung up";
}

TEST(HotSpotAdapter, DoesNotCallRecordsMalformedThatOvertookTheDescriptionOfTheJvm) {
    struct : Sink {
        void take(const gctap_event& /*event*/) override { ADD_FAILURE(); }
    } sink;
    RingReader ring;
    const Demand demand;
    const auto adapter = hotspot::adapt({sink, ring, demand, Fd(), getpid()});
    const std::string line = std::string(sizeof(hotspot::LineHeader), '\0') + "[1ns][2] GC(0) Pause Young\n";
    EXPECT_TRUE(adapter->on_record(hotspot::lines_record, line));
    EXPECT_TRUE(adapter->on_record(hotspot::waits_record, std::string(sizeof(hotspot::StopWaitFacts), '\0')));
    EXPECT_FALSE(adapter->on_record(hotspot::lines_record + 99, line));
}

}  // namespace
}  // namespace gctap
