// What the two processes of `gctap run` tell each other, and the tracing child's end of that.
#pragma once

#include <sys/socket.h>

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "system/fd.h"

namespace gctap {

/// The child's first message, once it is ready.
struct TracerReady {
    std::array<char, 160> address;
    std::array<char, 160> fallback_address;  ///< empty if it could make no socket file
};

/// The child sends this before that, and whenever it changes: whether some plugin needs the run to be traced.
struct TracingRequired {
    bool required;
};

/// The parent sends two of these: when the command has begun, and when it has ended. Closing the socket tells the
/// child to wait for nothing more.
struct CommandState {
    pid_t pid;
    bool ended;
    int wait_status;
};

class ParentLink {
public:
    explicit ParentLink(Fd socket) : socket_(std::move(socket)) {}

    int descriptor() const { return socket_.get(); }

    void tell_requirement(bool required) {
        if (std::exchange(told_.required, required) == required) return;
        send(socket_.get(), &told_, sizeof told_, MSG_NOSIGNAL | MSG_DONTWAIT);
    }

    void tell_ready(const std::string& address, const std::string& fallback_address) const {
        TracerReady ready{};
        address.copy(ready.address.data(), ready.address.size() - 1);
        fallback_address.copy(ready.fallback_address.data(), ready.fallback_address.size() - 1);
        send(socket_.get(), &ready, sizeof ready, MSG_NOSIGNAL);
    }

    /// Call it when the descriptor is readable. Nothing if the parent has closed its end.
    std::optional<CommandState> receive() {
        CommandState state{};
        if (recv(socket_.get(), &state, sizeof state, 0) != sizeof state) return std::nullopt;
        return last_ = state;
    }

    bool command_began() const { return last_.has_value(); }
    /// The command's, once it has ended.
    std::optional<int> wait_status() const {
        return last_ && last_->ended ? std::optional(last_->wait_status) : std::nullopt;
    }

private:
    Fd socket_;
    TracingRequired told_{false};
    std::optional<CommandState> last_;
};

}  // namespace gctap
