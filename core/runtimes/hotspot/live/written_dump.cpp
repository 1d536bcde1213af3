#include "runtimes/hotspot/live/written_dump.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <gctap/text.hpp>

#include "events/codec.h"
#include "samplers/process.h"
#include "system/clock.h"
#include "system/error.h"
#include "system/files.h"
#include "system/foreign_root.h"

namespace gctap::hotspot {
namespace {

/// `gctap run` gives its tracing child 20 s to finish, and the plugins need some of that.
constexpr Ns longest_wait = 12s;
constexpr std::size_t most_event_bytes = 1 << 16;

}  // namespace

WrittenDump::WrittenDump(pid_t jvm) {
    struct stat process {};
    if (stat(Process(jvm).path("").c_str(), &process) != 0) return;
    user_ = process.st_uid;
    root_ = Fd(open(Process(jvm).path("root").c_str(), O_PATH | O_CLOEXEC));
}

WrittenDump::~WrittenDump() { stop(); }

std::string WrittenDump::begin(const std::string& path, bool wanted) {
    if (!path_.empty() || !path.starts_with('/')) return "";
    path_ = path;
    // The path is the process's word, so only a file of its own user's is believed.
    const Fd dump = wanted ? open_in_root(root_, path) : Fd();
    struct stat status {};
    if (dump && fstat(dump.get(), &status) == 0 && status.st_uid == user_) {
        analyse(dump);
    }
    return fmt::format("it ran out of memory, and wrote a dump; `gctap heap {}` shows who holds the memory",
                       printable(path));
}

void WrittenDump::analyse(const Fd& dump) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return;
    output_ = Fd(ends[0]);
    const Fd theirs(ends[1]);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, dump.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, theirs.get(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    std::string program = Installation::find().program;
    std::array<std::string, 5> words{"gctap", "heap", "--as-event-for", path_, "-"};
    std::array<char*, words.size() + 1> arguments{};
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    if (posix_spawn(&child_, program.c_str(), &files, nullptr, arguments.data(), environ) != 0) child_ = 0;
    posix_spawn_file_actions_destroy(&files);
}

void WrittenDump::poll(Ns now, Sink& sink) {
    if (child_ == 0) return;
    std::array<char, 4096> part;
    ssize_t size = 0;
    while (event_.size() < most_event_bytes && (size = read(output_.get(), part.data(), part.size())) > 0) {
        event_.append(part.data(), size);
    }
    if (size < 0) return;
    stop();
    Decoder decoder;
    if (gctap_event* event = event_.empty() ? nullptr : decoder.decode(HeapHolders::hook, event_)) {
        event->time_ns = now.count();
        sink.take(*event);
    }
}

void WrittenDump::finish(Ns now, Sink& sink) {
    for (const Ns deadline = monotonic_now() + longest_wait; child_ != 0 && monotonic_now() < deadline;) {
        pollfd readable{output_.get(), POLLIN, 0};
        ::poll(&readable, 1, 100);
        poll(now, sink);
    }
    stop();
}

void WrittenDump::stop() {
    if (child_ == 0) return;
    kill(child_, SIGKILL);
    waitpid(std::exchange(child_, 0), nullptr, 0);
    output_ = Fd();
}

}  // namespace gctap::hotspot
