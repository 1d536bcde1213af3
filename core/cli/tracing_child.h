// `gctap run` is two processes. This is the one that traces; run.cpp is its parent.
#pragma once

#include <array>

#include "cli/commands.h"
#include "output/inherited.h"

namespace gctap {

/// The status of `run` when gctap itself fails, as for env(1).
constexpr int cannot_start = 125;

/// The child's status when a plugin has failed the run.
constexpr int run_failed = 3;

constexpr std::string_view untraced_run_fails =
    "the run fails, because a plugin cannot judge what was not traced; --fail-open lets it pass";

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

/// Returns its exit status. It listens at `socket_file` too, and whichever process ends last removes that.
int trace_for_parent(const RunFlags& flags, Fd parent, const std::string& socket_file,
                     const InheritedDescriptors& inherited);

}  // namespace gctap
