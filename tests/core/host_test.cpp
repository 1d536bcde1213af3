// What `gctap attach --all` makes of processes that it does not trust.
#include <fcntl.h>
#include <gctap/source.h>
#include <gmock/gmock.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "config/selection.h"
#include "recording/format.h"
#include "runtimes/shared/java_command.h"
#include "samplers/service.h"
#include "system/files.h"
#include "system/foreign_root.h"
#include "viewers/joined_process.h"
#include "viewers/protocol.h"
#include "viewers/status_tracer.h"

namespace gctap {
namespace {

namespace fs = std::filesystem;

TEST(Service, IsNamedAsSystemdAndTheEnginesNameTheirCgroups) {
    const std::string id(64, 'a');
    const std::vector<std::array<std::string, 3>> cases{
        {"0::/system.slice/tomcat10.service\n", "tomcat10.service", ""},
        {"0::/user.slice/user-7.slice/user@7.service/app.slice/shop@1.service/worker\n", "shop@1.service", ""},
        {"5:name=systemd:/user.slice/user@7.service/a.service\n4:pids:/user.slice/user@7.service\n0::/\n", "a.service",
         ""},
        {"0::/system.slice/docker-" + id + ".scope\n", "", id},
        {"3:cpu:/docker/" + id + "\n0::/system.slice/containerd.service\n", "", id},
        {"0::/../../kubepods-burstable-pod1_2.slice/cri-containerd-" + id + ".scope\n", "", id},
        {"0::/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" + id + "\n", "", id},
        {"0::/machine.slice/libpod-" + id + ".scope/container\n", "", id},
        {"0::/machine.slice/libpod-conmon-" + id + ".scope\n", "libpod-conmon-" + id + ".scope", ""},
        {"0::/lxc.payload.web/system.slice/a.service\n", "", "web"},
        {"0::/machine.slice/systemd-nspawn@web.service/payload\n", "", "web"},
        {"0::/\n", "", ""},
        {"", "", ""}};
    for (const auto& [cgroups, unit, container] : cases) {
        EXPECT_EQ(Service::in(cgroups).unit, unit) << cgroups;
        EXPECT_EQ(Service::in(cgroups).container, container) << cgroups;
    }
}

TEST(Selection, TakesWhatOneRuleIncludesAndNoneExcludes) {
    const auto selection = Selection::read(parse_yaml(
        "host.yaml",
        "include: [{cgroup: /system.slice/}, {user: 7, title: '*.jar'}]\r\nExclude: {title: 'gradle*'}\r\n"));
    EXPECT_TRUE(selection.takes({0, {"/", "/system.slice/a.service"}, "App"}));
    EXPECT_FALSE(selection.takes({0, {"/system.slice2"}, "App"}));
    EXPECT_TRUE(selection.takes({7, {"/"}, "shop.jar"}));
    EXPECT_FALSE(selection.takes({7, {"/"}, "Shop"}));
    EXPECT_FALSE(selection.takes({7, {"/system.slice"}, "gradle.jar"}));
    EXPECT_TRUE(selection.takes({7, {"/"}, std::nullopt}));
    EXPECT_FALSE(selection.takes({8, {"/"}, std::nullopt}));
    EXPECT_TRUE(Selection().takes({8, {}, "App"}));
    EXPECT_FALSE(Selection::read(parse_yaml("host.yaml", "include:\n")).takes({8, {}, "App"}));
}

TEST(JavaCommand, HasTheTitleThatFollowsTheLaunchersOptions) {
    const auto title = [](const std::vector<std::string>& words) { return title_of_java_command(words); };
    EXPECT_EQ(title({"java", "-cp", "a.jar", "--add-opens", "a/b=c", "-Xmx1g", "shop.Main", "x.jar"}), "shop.Main");
    EXPECT_EQ(title({"java", "@flags", "-jar", "-Da=b", "/opt/my shop.jar", "run"}), "my shop.jar");
    EXPECT_EQ(title({"java", "-p", "lib", "-m", "shop/shop.Main"}), "shop/shop.Main");
    EXPECT_EQ(title({"java", "--source", "17", "src/App.java"}), "App.java");
    EXPECT_EQ(title({"java", "-cp"}), "");
}

TEST(ForeignRoot, NoLinkLeadsOutOfItAndOnlyRegularFilesAreOpened) {
    std::string name = testing::TempDir() + "gctap-XXXXXX";
    const fs::path top = mkdtemp(name.data());
    fs::create_directories(top / "root/var/tmp");
    std::ofstream(top / "file") << "outside";
    std::ofstream(top / "root/file") << "inside";
    fs::create_symlink("/var/tmp", top / "root/tmp");
    fs::create_symlink(top / "file", top / "root/var/tmp/absolute");
    fs::create_symlink("../../../file", top / "root/var/tmp/climbing");
    fs::create_symlink("loop", top / "root/loop");
    mkfifo((top / "root/fifo").c_str(), 0600);
    const Fd root(open((top / "root").c_str(), O_PATH | O_CLOEXEC));
    const auto text_at = [&](const char* path) { return read_file(path_through(open_in_root(root, path))); };
    for (const char* path : {"/file", "/../file", "/tmp/climbing", "/tmp/../..//./file"})
        EXPECT_EQ(text_at(path), "inside") << path;
    for (const char* path : {"/tmp/absolute", "/loop", "/fifo", "/tmp", "/file/x"}) EXPECT_FALSE(text_at(path)) << path;
    EXPECT_TRUE(fs::equivalent(path_through(find_in_root(root, "/tmp")), top / "root/var/tmp"));
    fs::remove_all(top);
}

/// This process, joined through a gctap whose every byte the test writes.
class JoinedProcessTest : public testing::Test {
protected:
    void join(bool follows_break = false) {
        std::array<int, 2> sockets{};
        std::array<int, 2> pipe{};
        ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, sockets.data()), 0);
        ASSERT_EQ(pipe2(pipe.data(), 0), 0);
        const Fd read_end(pipe[0]);
        theirs = Fd(sockets[1]);
        stream = Fd(pipe[1]);
        joined.emplace(bus, getpid(), 1, Fd(sockets[0]), follows_break);
        ASSERT_TRUE(joined->poll());
        char accepted = viewers::accepted;
        gctap_pass(theirs.get(), 1, &accepted, 1, pipe.data());
        ASSERT_TRUE(joined->poll());
    }

    bool send(std::string_view bytes) {
        write_all(stream.get(), bytes);
        // This outlasts the rest that it takes after each read.
        for (int unread = 1; unread > 0 && joined->poll();) ioctl(stream.get(), FIONREAD, &unread);
        return joined->poll();
    }

    static std::string frame(const Event auto& event) {
        std::string payload;
        encode(event.raw.event, payload);
        std::string bytes;
        for (const std::uint64_t number : {std::uint64_t{event.hook}, std::uint64_t{1}, std::uint64_t{payload.size()}})
            append_varint(bytes, number);
        return bytes + payload;
    }

    const std::string header = std::string(recording::magic) + '\1';
    Bus bus;
    StatusTracer& status = static_cast<StatusTracer&>(bus.add(std::make_unique<StatusTracer>(bus)));
    Fd theirs;
    Fd stream;
    std::optional<JoinedProcess> joined;
};

TEST_F(JoinedProcessTest, TakesBytesAsTheyComeAndBelievesNoOtherPidOrFutureTime) {
    join();
    const std::string bytes = header + frame(PauseEnd(1ms).heap_used_bytes(1)) + frame(ProcessStart().pid(1)) +
                              frame(ProcessStart().pid(2)) + frame(PauseEnd(1000h).heap_used_bytes(42));
    for (const char byte : bytes) ASSERT_TRUE(send({&byte, 1}));
    ASSERT_EQ(status.statuses().size(), 1);
    EXPECT_EQ(status.statuses()[0].pid, getpid());
    EXPECT_EQ(status.statuses()[0].heap_used_bytes, 42);
    EXPECT_LT(status.statuses()[0].watched, 24h);
    EXPECT_FALSE(send(frame(ProcessEnd())));
    EXPECT_EQ(joined->problem(), "");
    EXPECT_TRUE(status.statuses().empty());
}

TEST_F(JoinedProcessTest, GivesUpOnAFrameThatNeverEnds) {
    join();
    std::string bytes = header + "\7\1";
    append_varint(bytes, std::uint64_t{1} << 40);
    std::size_t sent = 0;
    for (; send(bytes) && sent < 8 << 20; sent += bytes.size()) bytes.assign(4096, 'x');
    EXPECT_LT(sent, 3 << 20);
    EXPECT_THAT(joined->problem(), testing::HasSubstr("cannot read"));
}

TEST_F(JoinedProcessTest, AStreamThatBreaksOffIsALossAndSoIsTheGapBeforeTheNext) {
    struct Losses : StatusTracer {
        using StatusTracer::StatusTracer;
        std::vector<Listener> listeners(const ProcessStart& /*process*/) override {
            return {
                {Lost::hook, [](void* total, const gctap_event* /*event*/) { ++*static_cast<int*>(total); }, &count}};
        }
        int count = 0;
    };
    const auto& losses = static_cast<Losses&>(bus.add(std::make_unique<Losses>(bus)));
    join();
    send(header + frame(ProcessStart()));
    EXPECT_EQ(losses.count, 0);
    stream = Fd();
    while (joined->poll()) continue;
    EXPECT_EQ(losses.count, 1);
    join(true);
    send(header + frame(ProcessStart()));
    EXPECT_EQ(losses.count, 2);
}

TEST_F(JoinedProcessTest, DamagedBytesLeaveNoProcessBehind) {
    std::mt19937 random(7);
    for (int round = 0; round < 300; ++round) {
        join();
        std::string bytes = frame(ProcessStart().pid(1).title("a")) + frame(CycleStart(1ms).cycle(1)) +
                            frame(PauseEnd(2ms).cycle(1).duration(1ms)) + frame(CycleEnd(3ms).cycle(1));
        for (int count = 0; count < 3; ++count) bytes[random() % bytes.size()] = static_cast<char>(random());
        send(header + bytes);
        EXPECT_LE(status.statuses().size(), 1);
        joined.reset();
        EXPECT_TRUE(status.statuses().empty());
    }
}

}  // namespace
}  // namespace gctap
