#pragma once

#include "runtimes/openj9/log_folder.h"
#include "runtimes/openj9/log_request.h"
#include "runtimes/openj9/verbose_log.h"
#include "runtimes/shared/runtime.h"

namespace gctap::openj9 {

inline std::vector<Format> formats() { return {verbose_format(), old_format()}; }

inline constexpr Runtime descriptor{
    .name = "openj9",
    .logs = {formats, make_log_folder},
    .log_request = {is_command, ask_for_log, "no OpenJ9 wrote a GC log for gctap"},
};

}  // namespace gctap::openj9
