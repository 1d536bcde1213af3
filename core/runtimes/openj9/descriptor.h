#pragma once

#include "runtimes/openj9/attach/attachment.h"
#include "runtimes/openj9/live/adapter.h"
#include "runtimes/openj9/reader/verbose_log.h"
#include "runtimes/shared/java/tried_flags.h"
#include "runtimes/shared/java_command.h"
#include "runtimes/shared/preload.h"
#include "runtimes/shared/runtime.h"

namespace gctap::openj9 {

inline std::string title_of(const RunningProcess& target) { return title_of_java_command(target.arguments()); }

inline std::vector<Format> formats() { return {verbose_format(), old_format()}; }

/// The preloaded library gives them to the JVM. The last -Xgcpolicy wins, so no collector has to be turned off.
inline compare::Environment apply_tried_flags(const compare::Change& change, const std::set<std::string>& /*old*/) {
    return {{"GCTAP_TRIAL_OPENJ9", compare::lines_of(change.flags)}};
}

inline constexpr Runtime descriptor{
    .name = "openj9",
    .inject = inject_preload,
    .adapt = adapt,
    .attach = {"JVM", is_in, prepare_attachment, title_of},
    .logs = {formats},
    .tunable = {"OpenJ9", jvmti::read_tried_flags, apply_tried_flags},
};

}  // namespace gctap::openj9
