#include "viewers/viewer_client.h"

#include <gctap/source.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <set>

#include "replay/recording_reader.h"
#include "system/clock.h"
#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"
#include "system/sockets.h"
#include "viewers/protocol.h"

namespace gctap {
namespace {

/// How long the first gctap has to send its last events, once we have asked to leave.
constexpr Ns time_to_leave = 3s;

std::optional<struct stat> status_of(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

struct Connection {
    Fd socket{-1};
    uid_t user = 0;

    /// Anybody can listen under such a name, so only root, or the process's own user, is believed about a process.
    bool speaks_for(std::int64_t pid) const {
        const auto process = status_of("/proc/" + std::to_string(pid));
        return process && (user == 0 || user == process->st_uid);
    }
};

/// The socket is closed if the request could not be sent, or if that gctap's pids are not ours.
Connection send_request(const std::string& name, const std::string& message, time_t seconds_to_wait) {
    Fd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    const timeval timeout{seconds_to_wait, 500'000};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
        setsockopt(socket.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
    if (!connect_to_name(socket, name)) return {};
    const ucred peer = peer_of(socket);
    if (!name.starts_with(fmt::format("{}{}-", viewers::socket_prefix, peer.pid))) return {};
    if (send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL) < 0) return {};
    return {std::move(socket), peer.uid};
}

volatile std::sig_atomic_t interrupted = 0;

/// Reads the pipe, and asks the first gctap to end it when it is time to leave.
class JoinedStream {
public:
    JoinedStream(Fd socket, Fd pipe, std::optional<Ns> duration)
        : socket_(std::move(socket)),
          pipe_(std::move(pipe)),
          deadline_(duration ? monotonic_now() + *duration : Ns::max()) {
        for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, [](int) { interrupted = 1; });
    }

    std::size_t read(char* into, std::size_t size) {
        for (;;) {
            if (socket_ && (interrupted != 0 || monotonic_now() >= deadline_)) {
                socket_ = Fd();
                deadline_ = monotonic_now() + time_to_leave;
            }
            const ssize_t count = ::read(pipe_.get(), into, size);
            if (count >= 0) return count;
            if ((errno != EAGAIN && errno != EINTR) || (!socket_ && monotonic_now() >= deadline_)) return 0;
            pollfd readable{pipe_.get(), POLLIN, 0};
            poll(&readable, 1, 50);
        }
    }

private:
    Fd socket_;
    Fd pipe_;
    Ns deadline_;
};

}  // namespace

std::vector<std::string> running_gctaps(const std::string& table) {
    const std::string sockets = read_file(table).value_or("");
    const std::string mark = " @" + std::string(viewers::socket_prefix);
    std::set<std::string> names;
    for (std::string_view rest = sockets; !(rest = after(rest, mark)).empty();) {
        names.insert(std::string(viewers::socket_prefix).append(eat_until(rest, '\n')));
    }
    return {names.begin(), names.end()};
}

std::vector<ProcessStatus> ask_for_status(const std::string& gctap) {
    constexpr std::size_t most_processes = 10'000;
    const Connection connection = send_request(gctap, viewers::to_message(viewers::Request()), 0);
    std::vector<ProcessStatus> all;
    std::array<char, viewers::most_message_bytes> message;
    for (std::size_t count = 0; connection.socket && count < most_processes; ++count) {
        const ssize_t size = recv(connection.socket.get(), message.data(), message.size(), 0);
        if (size <= 0) break;
        const auto status = viewers::status_in({message.data(), static_cast<std::size_t>(size)});
        if (status && connection.speaks_for(status->pid)) all.push_back(*status);
    }
    return all;
}

std::optional<std::string> gctap_tracing(pid_t pid) {
    for (const std::string& gctap : running_gctaps()) {
        for (const ProcessStatus& status : ask_for_status(gctap)) {
            if (status.pid == pid) return gctap;
        }
    }
    return std::nullopt;
}

bool is_accepted(const std::string& gctap, const std::string& request) {
    const Connection connection = send_request(gctap, request, 5);
    char answer = 0;
    return connection.socket && recv(connection.socket.get(), &answer, 1, 0) == 1 && answer == viewers::accepted;
}

void join_gctap(const std::string& gctap, pid_t pid, std::optional<Ns> duration, Bus& bus, Console& console) {
    Connection connection = send_request(gctap, viewers::to_message(viewers::Request{pid, bus.demand()}), 5);
    char answer = 0;
    int received = -1;
    const bool answered = connection.socket && gctap_pass(connection.socket.get(), 0, &answer, 1, &received) != 0;
    Fd pipe(received);
    if (answered && answer == viewers::full) {
        throw Error("the gctap that traces process {} has {} viewers, and takes no more; end one of them first", pid,
                    viewers::most_joined);
    }
    if (!answered || !pipe) throw Error("the gctap that traces process {} did not let this one join", pid);
    JoinedStream stream(std::move(connection.socket), std::move(pipe), duration);
    console.say("joined the gctap that traces process {}{}", pid, duration ? "" : "; Ctrl-C leaves");

    Bytes bytes("the stream from the first gctap",
                [&](char* into, std::size_t size) { return stream.read(into, size); });
    bytes.before_read = [&] { bus.flush(); };
    ReplayContext context{bus, console};
    const std::unique_ptr<Reader> reader = recording::format().reader(context);
    reader->read(bytes);
    reader->finish();
}

}  // namespace gctap
