#include "isolation/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "isolation/frames.h"
#include "system/error.h"
#include "system/files.h"

namespace gctap {

Worker::Worker(const std::string& plugin, bool quiet) {
    // Ours must take neither the number of a standard stream that the user closed, nor one that the worker expects.
    const auto moved = [](int fd) { return Fd(fcntl(Fd(fd).get(), F_DUPFD_CLOEXEC, worker_status_fd + 1)); };
    const Fd memory = moved(memfd_create("gctap-status", MFD_CLOEXEC));
    if (memory && ftruncate(memory.get(), sizeof(WorkerStatus)) == 0) {
        memory_ = map_shared(memory.get(), sizeof(WorkerStatus), PROT_READ | PROT_WRITE);
    }
    std::array<int, 2> ends{};
    if (!memory_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw system_failure("start a process for " + plugin);
    }
    socket_ = moved(ends[0]);
    const Fd theirs = moved(ends[1]);
    (new (memory_.get()) WorkerStatus{})->quiet = quiet ? 1 : 0;

    const std::string program = Installation::find().program;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, theirs.get(), worker_socket_fd);
    posix_spawn_file_actions_adddup2(&files, memory.get(), worker_status_fd);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    // In a group of its own, the terminal's signals miss it, and its own miss the traced command.
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &all);
    const std::array<const char*, 4> arguments{"gctap", worker_command, plugin.c_str(), nullptr};
    errno = posix_spawn(&pid_, program.c_str(), &files, &attributes, const_cast<char**>(arguments.data()), environ);
    const int error = errno;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) throw Error("cannot start a process for {}: {}", plugin, std::strerror(error));
}

Worker::~Worker() {
    siginfo_t state{};
    // Its number is ours only until it is reaped, which the kernel does itself where SIGCHLD is ignored.
    if (waitid(P_PID, pid_, &state, WEXITED | WNOHANG | WNOWAIT) != 0) return;
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

void Worker::send() {
    if (outbox.empty()) return;
    const ssize_t count = ::send(socket_.get(), outbox.data(), outbox.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) outbox.erase(0, count);
}

void Worker::pause() const {
    pollfd room{outbox.empty() ? -1 : socket_.get(), POLLOUT, 0};
    poll(&room, 1, 1);
}

std::optional<std::string> Worker::ending() const {
    siginfo_t state{};
    if (waitid(P_PID, pid_, &state, WEXITED | WNOHANG | WNOWAIT) != 0) return "ended";
    if (state.si_pid == 0) return std::nullopt;
    if (state.si_code == CLD_EXITED) return fmt::format("exited with status {}", state.si_status);
    return state.si_status == SIGKILL ? "was killed" : fmt::format("crashed ({})", strsignal(state.si_status));
}

}  // namespace gctap
