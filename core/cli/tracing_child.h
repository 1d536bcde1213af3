// `gctap run` is two processes. This is the one that traces; run.cpp is its parent.
#pragma once

#include "cli/commands.h"

namespace gctap {

/// The status of `run` when gctap itself fails, as for env(1).
constexpr int cannot_start = 125;

/// The child's status when a plugin has failed the run.
constexpr int run_failed = 3;

/// The child sends one message, the address for probes, once it is ready. The parent sends two of these: when the
/// command has begun, and when it has ended. Closing the socket tells the child to wait for nothing more.
struct CommandState {
    pid_t pid;
    bool ended;
    int wait_status;
};

/// Returns its exit status.
int trace_for_parent(const RunFlags& flags, Fd parent);

}  // namespace gctap
