// What `gctap heap` asks of the gctap that traces a process: to have its probe write a dump, and to publish what the
// dump showed. Each request is one message, and is answered with viewers::accepted if it was carried out.
#pragma once

#include "live/session.h"

namespace gctap {

/// These return whether it was. `number` is that of the folder for the dump.
bool ask_for_dump(const std::string& gctap, pid_t pid, std::uint64_t number);
/// `event` is a heap_holders in the form of gctap/wire.h.
bool hand_over_holders(const std::string& gctap, pid_t pid, std::string_view event);

/// Null for a process that is not traced.
using FindSession = std::function<Session*(pid_t)>;

/// The tracing gctap's side, which trusts nothing in the message. False if it is no such request.
bool carry_out_heap_request(std::string_view message, const FindSession& session_of);

}  // namespace gctap
