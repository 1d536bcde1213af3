// What gctap sends to a plugin's own process, the worker. Both are the same program, so this can change freely.
#pragma once

#include "config/config.h"
#include "events/demand.h"

namespace gctap {

/// The hidden command that makes gctap a worker, and the descriptors that it is given.
constexpr const char* worker_command = "host-plugin";
constexpr int worker_socket_fd = 3;
constexpr int worker_status_fd = 4;

/// A frame's kind is a hook, with an encoded event after the header, or one of these.
enum : std::uint32_t {
    plan_frame = hook_limit,  ///< the first, with plan_bytes(): load the plugin and try its options
    start_frame,              ///< the second: start it
    skip_frame,               ///< with a varint: this cycle began before the worker did
    finish_frame,
};

struct FrameHeader {
    std::uint32_t kind;
    std::uint32_t size;  ///< of what follows
    std::int64_t process;
    Ns time;      ///< the event's, whatever its bytes say
    Ns deadline;  ///< on the monotonic clock; a worker that comes to it later is lagging
};

/// Options can hold secrets, so they go by the socket and not on a command line that all can read.
std::string plan_bytes(const TracerPlan& plan);
/// Reads the plugin's manifest afresh. Throws Error if the file no longer suits the plan.
TracerPlan plan_from(std::string_view bytes);

}  // namespace gctap
