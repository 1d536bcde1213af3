#include "live/server.h"

#include <gctap/source.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "system/clock.h"
#include "system/error.h"

namespace gctap {
namespace {

// A wake-up call would lengthen the pause that made it, so rings are polled: less often when nothing happens.
constexpr Ns busy_poll = 10ms;
constexpr Ns quiet_poll = 100ms;
constexpr Ns stays_busy = 50ms;
constexpr std::size_t most_connections = 1024;

std::string random_hex() {
    std::array<std::uint64_t, 2> words{};
    if (getrandom(words.data(), sizeof words, 0) != sizeof words) throw system_failure("get random bytes");
    return fmt::format("{:016x}{:016x}", words[0], words[1]);
}

/// Whether SIGKILL has ended a process that is not our child. The kernel shows that until the process has been reaped,
/// and from Linux 6.15 also afterwards.
bool was_killed(const Process& process, const Fd& pidfd) {
    if (const auto status = Process::stat_field(process.path("stat"), 52)) return *status == SIGKILL;
    // This is `struct pidfd_info`, which older headers lack.
    constexpr std::uint64_t has_exit_code = 8;
    struct Info {
        std::uint64_t mask = has_exit_code;
        std::array<std::uint32_t, 13> skipped{};
        std::int32_t exit_code = 0;
    } info;
    return ioctl(pidfd.get(), _IOWR(0xff, 11, Info), &info) == 0 && (info.mask & has_exit_code) != 0 &&
           info.exit_code == SIGKILL;
}

}  // namespace

Server::Server(Session::Services services, FindAdapter find_adapter, const std::string& socket_path)
    : services_(std::move(services)),
      find_adapter_(std::move(find_adapter)),
      token_(random_hex()),
      socket_name_(socket_path.empty() ? "@gctap-" + random_hex() : socket_path) {
    services_.feed_of = [this](pid_t pid) {
        const auto found = sessions_.find(pid);
        return found != sessions_.end() ? &found->second.session->feed() : nullptr;
    };
    if (socket_name_.size() >= sizeof sockaddr_un::sun_path) throw Error("{} is too long for a socket", socket_name_);
    if (!listen_at(socket_name_)) throw system_failure("listen for probes");
    poll_in(quiet_poll);
}

bool Server::listen_at(const std::string& name) {
    sockaddr_un address{AF_UNIX};
    if (name.size() >= sizeof address.sun_path) return false;
    name.copy(address.sun_path, name.size());
    if (name.starts_with('@')) address.sun_path[0] = '\0';
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
    Fd listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!listener || bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
        listen(listener.get(), SOMAXCONN) != 0) {
        return false;
    }
    listeners_.push_back({std::move(listener), nullptr});
    watch_listeners();
    return true;
}

void Server::watch_listeners() {
    for (Listener& listener : listeners_) {
        if (listener.watch) continue;
        listener.watch = services_.loop.readable(listener.socket.get(), [this] { accept_connections(); });
    }
}

// As at the abstract address, it is the token that keeps strangers out.
bool Server::listen_also_at(const std::string& socket_path) {
    return listen_at(socket_path) && chmod(socket_path.c_str(), 0666) == 0;
}

std::string Server::address(const std::string& seen_as) const {
    return token_ + ":" + (seen_as.empty() ? socket_name_ : seen_as);
}

void Server::accept_connections() {
    for (Listener& listener : listeners_) {
        while (Fd socket{accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
            Connection accepted{std::move(socket), monotonic_now(), nullptr};
            // Hellos that have piled up are read one by one, so that they do not use up our descriptors.
            if (pollfd ready{accepted.socket.get(), POLLIN, 0}; ::poll(&ready, 1, 0) == 1) {
                read_hello(accepted);
                continue;
            }
            if (connections_.size() == most_connections) connections_.pop_front();
            const auto connection = connections_.insert(connections_.end(), std::move(accepted));
            connection->watch = services_.loop.readable(connection->socket.get(), [this, connection] {
                read_hello(*connection);
                connections_.erase(connection);
            });
        }
        // With no descriptor to spare, the connection stays waiting, and would wake us again at once.
        if (errno != EAGAIN) listener.watch = nullptr;
    }
}

// A listener has no watch while accept() fails.
void Server::report_unaccepted() {
    const auto keeps_one_waiting = [](const Listener& listener) {
        pollfd waiting{listener.socket.get(), POLLIN, 0};
        return !listener.watch && ::poll(&waiting, 1, 0) != 0;
    };
    if (std::ranges::none_of(listeners_, keeps_one_waiting)) return;
    services_.console.say("a process ran untraced: gctap had no descriptor left for it; raise `ulimit -Hn`");
    services_.console.note_missing_input();
}

void Server::read_hello(Connection& connection) {
    gctap_hello hello{};
    int received = -1;
    const bool whole = gctap_pass(connection.socket.get(), 0, &hello, sizeof hello, &received) != 0;
    Fd own_ring(received);
    ucred peer{};
    socklen_t size = sizeof peer;
    if (!whole || std::string_view(hello.token, sizeof hello.token) != token_ ||
        getsockopt(connection.socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid == 0) {
        return;
    }
    try {
        if (hello.abi_major != GCTAP_ABI_MAJOR) throw Error("it was built for SDK {}", hello.abi_major);
        const std::string_view adapter(hello.adapter, strnlen(hello.adapter, sizeof hello.adapter));
        const Adapter::Make adapt = adapter.empty() ? nullptr : find_adapter_(adapter);
        if (adapt == nullptr && !adapter.empty()) throw Error("its probe is from another gctap");

        end(peer.pid, ProcessEnd(monotonic_now()).ending(Ending::replaced));
        if (own_ring) {
            follow(peer.pid, std::make_unique<Session>(services_, peer.pid, next_id_++, adapt, std::move(own_ring)));
            if (peer.pid != awaited_ && Process(peer.pid).gone()) end(peer.pid, ProcessEnd(monotonic_now()));
            return;
        }
        auto session = std::make_unique<Session>(services_, peer.pid, next_id_++, adapt);
        const Fd memory = session->ring().take_memory();
        int fd = memory.get();
        std::uint64_t capacity = session->ring().capacity();
        // The process waits for this answer, so it cannot end, and give its pid to another, before we hold it.
        follow(peer.pid, std::move(session));
        if (gctap_pass(connection.socket.get(), 1, &capacity, sizeof capacity, &fd) != 0) return;
        sessions_.erase(peer.pid);
        throw Error("it did not wait for gctap's answer");
    } catch (const Error& error) {
        services_.console.say("process {} runs untraced: {}", peer.pid, error.what());
        services_.console.note_missing_input();
    }
}

void Server::follow(pid_t pid, std::unique_ptr<Session> session) {
    Followed& followed = sessions_[pid];
    followed.session = std::move(session);
    followed.pidfd = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    if (followed.pidfd) {
        followed.watch = services_.loop.readable(followed.pidfd.get(), [this, pid] {
            sessions_[pid].watch = nullptr;
            if (pid == awaited_) return;
            ProcessEnd how(monotonic_now());
            end(pid, was_killed(Process(pid), sessions_[pid].pidfd) ? how.ending(Ending::killed).signal(SIGKILL) : how);
        });
    }
    last_busy_ = monotonic_now();
    poll_in(busy_poll);
}

void Server::ended(pid_t pid, int wait_status) {
    ProcessEnd how(monotonic_now());
    if (WIFSIGNALED(wait_status)) {
        how.ending(Ending::killed).signal(WTERMSIG(wait_status));
    } else {
        how.ending(Ending::exited).exit_status(WEXITSTATUS(wait_status));
    }
    // Its last children may need what we know of it.
    accept_connections();
    awaited_.reset();
    end(pid, how);
}

void Server::end(pid_t pid, const ProcessEnd& how) {
    const auto ending = sessions_.extract(pid);
    if (ending && ending.mapped().session->end(how)) ++traced_;
}

std::map<pid_t, std::string> Server::leave_all() {
    // The child of a fork does not wait for us, so it can have come and gone unseen.
    watch_listeners();
    accept_connections();
    report_unaccepted();
    for (Connection& connection : connections_) read_hello(connection);
    connections_.clear();
    std::map<pid_t, std::string> alive;
    while (!sessions_.empty()) {
        const Process process(sessions_.begin()->first);
        const bool gone = process.gone();
        if (!gone) alive[process.pid()] = sessions_.begin()->second.session->feed().command();
        end(process.pid(), ProcessEnd(monotonic_now()).ending(gone ? Ending::unknown : Ending::detached));
    }
    return alive;
}

void Server::poll_in(Ns delay) {
    poll_timer_ = services_.loop.at(monotonic_now() + delay, [this] { poll(); });
}

void Server::poll() {
    const Ns now = monotonic_now();
    std::vector<pid_t> gone;
    for (auto& [pid, followed] : sessions_) {
        if (followed.session->poll()) last_busy_ = now;
        // Kernels before 5.3 have no pidfd.
        if (!followed.pidfd && pid != awaited_ && followed.session->process().gone()) gone.push_back(pid);
    }
    for (const pid_t pid : gone) end(pid, ProcessEnd(now));
    connections_.remove_if([&](const Connection& connection) { return now - connection.since > 10s; });
    watch_listeners();
    services_.bus.flush();
    poll_in(now - last_busy_ < stays_busy ? busy_poll : quiet_poll);
    if (after_poll) after_poll();
}

}  // namespace gctap
