#include "viewers/viewer_server.h"

#include <fcntl.h>
#include <gctap/source.h>

#include <algorithm>
#include <array>

#include "system/clock.h"
#include "system/sockets.h"

namespace gctap {
namespace {

/// Those that have joined leave room for `top`, and for telling the next one why it cannot join.
constexpr std::size_t most_connections = viewers::most_streams + 48;
constexpr Ns time_to_ask = 5s;
constexpr int pipe_bytes = 1 << 20;

}  // namespace

ViewerServer::ViewerServer(Loop& loop, Bus& bus, FindSession session_of)
    : loop_(loop),
      bus_(bus),
      session_of_(std::move(session_of)),
      status_(static_cast<StatusTracer&>(bus.add(std::make_unique<StatusTracer>(bus)))),
      listener_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    // The time keeps apart two processes that have one pid, each in a namespace of its own.
    const std::string name =
        std::string(viewers::socket_prefix) + std::to_string(getpid()) + "-" + std::to_string(monotonic_now().count());
    sockaddr_un address{AF_UNIX};
    name.copy(address.sun_path + 1, name.size());
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
    if (bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
        listen(listener_.get(), most_connections) != 0)
        listener_ = Fd();
    watch_listener();
}

void ViewerServer::watch_listener() {
    if (listener_ && !listening_) listening_ = loop_.readable(listener_.get(), [this] { accept_viewers(); });
}

ViewerServer::~ViewerServer() {
    while (!viewers_.empty()) drop(viewers_.begin());
    bus_.remove(status_);
}

void ViewerServer::accept_viewers() {
    for (std::size_t count = 0; count < most_connections; ++count) {
        Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        // With no descriptor to spare, the connection would stay waiting, and wake us again at once.
        if (!socket && (errno == EMFILE || errno == ENFILE)) listening_ = nullptr;
        if (!socket) return;
        const ucred peer = peer_of(socket);
        if ((peer.uid != 0 && peer.uid != geteuid()) || viewers_.size() == most_connections) continue;
        const auto viewer = viewers_.insert(viewers_.end(), {std::move(socket), peer.pid, monotonic_now()});
        viewer->watch = loop_.readable(viewer->socket.get(), [this, viewer] {
            if (!answer(*viewer)) drop(viewer);
        });
    }
}

bool ViewerServer::answer(Viewer& viewer) {
    std::array<char, viewers::most_message_bytes> message;
    const ssize_t size = recv(viewer.socket.get(), message.data(), message.size(), 0);
    if (size <= 0 || viewer.stream != nullptr) return false;
    if (carry_out_heap_request({message.data(), static_cast<std::size_t>(size)}, session_of_)) {
        send(viewer.socket.get(), &viewers::accepted, 1, MSG_NOSIGNAL);
        return false;
    }
    const auto request = viewers::request_in({message.data(), static_cast<std::size_t>(size)});
    if (!request) return false;
    for (const ProcessStatus& status : status_.statuses()) {
        if (is_relayed(static_cast<pid_t>(status.pid))) continue;
        if (request->pid == status.pid) return start_stream(viewer, *request);
        if (request->pid) continue;
        const std::string reply = viewers::to_message(status);
        if (send(viewer.socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL) < 0) break;
    }
    return false;
}

bool ViewerServer::has_room_for(const Viewer& viewer) const {
    std::set<pid_t> peers{viewer.peer};
    std::size_t streams = 1;
    for (const Viewer& each : viewers_) {
        if (each.stream == nullptr) continue;
        peers.insert(each.peer);
        ++streams;
    }
    return peers.size() <= viewers::most_joined && streams <= viewers::most_streams;
}

bool ViewerServer::start_stream(Viewer& viewer, const viewers::Request& request) {
    if (!has_room_for(viewer)) {
        send(viewer.socket.get(), &viewers::full, 1, MSG_NOSIGNAL);
        return false;
    }
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
    const Fd theirs(ends[0]);
    Fd ours(ends[1]);
    fcntl(ours.get(), F_SETPIPE_SZ, pipe_bytes);
    char accepted = viewers::accepted;
    if (gctap_pass(viewer.socket.get(), 1, &accepted, 1, ends.data()) == 0) return false;
    auto stream = std::make_unique<ViewerStream>(bus_, std::move(ours), request.pid.value_or(0), request.demand);
    viewer.stream = stream.get();
    bus_.add(std::move(stream));
    return true;
}

ViewerServer::Viewers::iterator ViewerServer::drop(Viewers::iterator viewer) {
    if (viewer->stream != nullptr) bus_.remove(*viewer->stream);
    viewer->watch = nullptr;
    return viewers_.erase(viewer);
}

void ViewerServer::drop_finished() {
    watch_listener();
    std::map<pid_t, std::size_t> unsent;  // by peer
    const auto is_done = [&](const Viewer& viewer) {
        if (viewer.stream == nullptr) return monotonic_now() - viewer.since > time_to_ask;
        unsent[viewer.peer] += viewer.stream->unsent_bytes();
        return viewer.stream->done() || unsent[viewer.peer] > ViewerStream::most_unsent_bytes;
    };
    for (auto viewer = viewers_.begin(); viewer != viewers_.end();) {
        viewer = is_done(*viewer) ? drop(viewer) : std::next(viewer);
    }
}

}  // namespace gctap
