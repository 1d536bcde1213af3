// `gctap run` is two processes. This is the one that traces; run.cpp is its parent.
#pragma once

#include "cli/commands.h"
#include "cli/last_account.h"
#include "output/inherited.h"
#include "system/fd.h"

namespace gctap {

/// The status of `run` when gctap itself fails, as for env(1).
constexpr int cannot_start = 125;

/// The child's status when a plugin has failed the run.
constexpr int run_failed = 3;

constexpr std::string_view untraced_run_fails =
    "the run fails, because a plugin cannot judge what was not traced; --fail-open lets it pass";

/// Returns its exit status. It listens at `socket_file` too, and whichever process ends last removes that.
int trace_for_parent(const RunFlags& flags, Fd parent, const std::string& socket_file,
                     const InheritedDescriptors& inherited, const LastAccount& last_account);

}  // namespace gctap
