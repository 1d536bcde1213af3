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
#include "system/sockets.h"

namespace gctap {
namespace {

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

Server::Server(Session::Services services, FindAdapter find_adapter, ByInvitation /*unused*/)
    : services_(std::move(services)), find_adapter_(std::move(find_adapter)), token_(random_hex()) {
    services_.feed_of = [this](pid_t pid) {
        const auto found = sessions_.find(pid);
        return found != sessions_.end() ? &found->second.session->feed() : nullptr;
    };
    poll_in(services_.effort.quiet_poll);
}

Server::Server(Session::Services services, FindAdapter find_adapter, const std::string& socket_path)
    : Server(std::move(services), std::move(find_adapter), ByInvitation()) {
    socket_name_ = socket_path.empty() ? "@gctap-" + random_hex() : socket_path;
    if (socket_name_.size() >= sizeof sockaddr_un::sun_path) throw Error("{} is too long for a socket", socket_name_);
    if (!listen_at(socket_name_)) throw system_failure("listen for probes");
}

Fd Server::listening_socket(const std::string& name) {
    sockaddr_un address{AF_UNIX};
    if (name.size() >= sizeof address.sun_path) return Fd();
    name.copy(address.sun_path, name.size());
    if (name.starts_with('@')) address.sun_path[0] = '\0';
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
    Fd listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!listener || bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
        listen(listener.get(), SOMAXCONN) != 0) {
        return Fd();
    }
    return listener;
}

bool Server::listen_at(const std::string& name) {
    Fd listener = listening_socket(name);
    if (!listener) return false;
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

Loop::Watch Server::invite(pid_t pid, Fd listener) {
    struct Invitation : Listener {
        int strangers_left = 16;
    };
    const auto invitation = std::make_shared<Invitation>();
    invitation->socket = std::move(listener);
    invitation->watch = services_.loop.readable(invitation->socket.get(), [this, pid, &open = *invitation] {
        Fd socket(accept4(open.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        const bool is_invited = peer_of(socket).pid == pid;
        if (!is_invited && --open.strangers_left > 0) return;
        open.watch = nullptr;
        open.socket = Fd();
        if (is_invited) await_hello(std::move(socket));
    });
    return invitation;
}

void Server::await_hello(Fd socket) {
    Connection accepted{std::move(socket), monotonic_now(), nullptr};
    // Hellos that have piled up are read one by one, so that they do not use up our descriptors.
    if (pollfd ready{accepted.socket.get(), POLLIN, 0}; ::poll(&ready, 1, 0) == 1) return read_hello(accepted);
    if (connections_.size() == most_connections) connections_.pop_front();
    const auto connection = connections_.insert(connections_.end(), std::move(accepted));
    connection->watch = services_.loop.readable(connection->socket.get(), [this, connection] {
        read_hello(*connection);
        connections_.erase(connection);
    });
}

void Server::accept_connections() {
    for (Listener& listener : listeners_) {
        while (Fd socket{accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)})
            await_hello(std::move(socket));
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
    const ucred peer = peer_of(connection.socket);
    if (!whole || std::string_view(hello.token, sizeof hello.token) != token_ || peer.pid == 0) return;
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
    poll_in(services_.effort.busy_poll);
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

void Server::leave(pid_t pid) {
    end(pid, ProcessEnd(monotonic_now()).ending(Process(pid).gone() ? Ending::unknown : Ending::detached));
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
        if (!process.gone()) alive[process.pid()] = sessions_.begin()->second.session->feed().command();
        leave(process.pid());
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
        const auto poll_session = [&, &session = *followed.session] {
            if (session.poll()) last_busy_ = now;
        };
        services_.effort.is_shared ? followed.share.run(poll_session) : poll_session();
        // Kernels before 5.3 have no pidfd.
        if (!followed.pidfd && pid != awaited_ && followed.session->process().gone()) gone.push_back(pid);
    }
    for (const pid_t pid : gone) end(pid, ProcessEnd(now));
    connections_.remove_if([&](const Connection& connection) { return now - connection.since > 10s; });
    watch_listeners();
    services_.bus.flush();
    poll_in(now - last_busy_ < stays_busy ? services_.effort.busy_poll : services_.effort.quiet_poll);
    if (after_poll) after_poll();
}

}  // namespace gctap
