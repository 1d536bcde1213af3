// The side of `top` and of a second `attach`.
#pragma once

#include "bus/bus.h"
#include "output/console.h"
#include "viewers/status.h"

namespace gctap {

/// The sockets of the gctaps that are tracing in a network namespace, from its table of Unix sockets.
std::vector<std::string> running_gctaps(const std::string& table = "/proc/net/unix");

/// What that gctap traces. Nothing if it is another user's, or does not answer in half a second.
std::vector<ProcessStatus> ask_for_status(const std::string& gctap);

/// The gctap that traces this process, if there is one that we may join.
std::optional<std::string> gctap_tracing(pid_t pid);

/// Sends a request that is answered with one byte.
bool is_accepted(const std::string& gctap, const std::string& request);

/// Adds the bus's demand to that gctap's, and plays the process's events on the bus until the process ends, `duration`
/// has passed, or SIGINT, SIGTERM or SIGHUP comes. Throws Error if that gctap refuses.
void join_gctap(const std::string& gctap, pid_t pid, std::optional<Ns> duration, Bus& bus, Console& console);

}  // namespace gctap
