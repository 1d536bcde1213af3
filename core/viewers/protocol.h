// How `top` and a second `attach` talk to a gctap that is tracing. Each message is a custom event in the form of
// gctap/wire.h, so the two sides may be of different releases.
//
// The viewer sends one request. "status" is answered with a "process" message for each traced process. "join" is
// answered with a pipe that carries a recording of one process, until the viewer closes its socket, or is refused.
#pragma once

#include "events/demand.h"
#include "viewers/status.h"

namespace gctap::viewers {

/// The abstract name of the socket is this, and then the pid of the tracing process.
constexpr std::string_view socket_prefix = "gctap-viewers-";
constexpr std::size_t most_message_bytes = 4096;

/// Each viewer that has joined can cost the first gctap megabytes of memory, however many processes it has joined.
constexpr std::size_t most_joined = 16;
constexpr std::size_t most_streams = 256;
/// The byte that answers a request to join. With the first comes a pipe.
constexpr char accepted = 1;
constexpr char full = 2;

struct Request {
    std::optional<std::int64_t> pid;  ///< to join; absent in a request for the status
    Demand demand;
};

std::string to_message(const Request& request);
std::string to_message(const ProcessStatus& status);

/// These trust nothing in the bytes.
std::optional<Request> request_in(std::string_view message);
std::optional<ProcessStatus> status_in(std::string_view message);

}  // namespace gctap::viewers
