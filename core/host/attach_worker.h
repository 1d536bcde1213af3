// An attach waits for its process, reads that process's files and acts as its user. A gctap that follows many
// processes can do none of these itself, so each attach runs in a short-lived gctap of its own.
#pragma once

#include <span>

#include "runtimes/shared/runtime.h"

namespace gctap {

constexpr const char* attach_worker_command = "attach-worker";

/// Null if a process with these mappings has none of these runtimes that can be attached.
const Attach* attach_for(std::span<const Runtime> runtimes, std::string_view maps);

/// The worker's side. `arguments` follow the command.
int run_attach_worker(std::span<const Runtime> runtimes, std::span<const std::string> arguments);

/// Our side. The worker gives the process's title, and touches the process only if it is then told to proceed.
/// Once this is destroyed, the worker takes back what it has left in the process's /tmp, and ends.
class AttachWorker {
public:
    enum class Kind : char { title, listener, attached, not_ready, refused };
    struct Report {
        Kind kind;
        std::string text;  ///< the title, or the reason
        Fd listener;       ///< to which the probe will connect
    };

    /// Throws Error if it cannot be started.
    explicit AttachWorker(const Process& process);

    int descriptor() const { return socket_.get(); }
    /// For the caller to reap.
    pid_t pid() const { return pid_; }

    /// Once the descriptor is readable.
    Report receive();
    /// `token` is the part of the probe's address before the socket's path.
    void proceed(const std::string& token);

private:
    Fd socket_;
    pid_t pid_ = 0;
};

}  // namespace gctap
