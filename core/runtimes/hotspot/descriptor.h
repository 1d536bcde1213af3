#pragma once

#include "runtimes/hotspot/attach/attachment.h"
#include "runtimes/hotspot/dump/dumps.h"
#include "runtimes/hotspot/jfr/flight_recording.h"
#include "runtimes/hotspot/legacy/legacy_log.h"
#include "runtimes/hotspot/live/hotspot.h"
#include "runtimes/hotspot/reader/unified_log.h"
#include "runtimes/hotspot/tuning.h"
#include "runtimes/shared/java/tried_flags.h"
#include "runtimes/shared/preload.h"
#include "runtimes/shared/runtime.h"

namespace gctap::hotspot {

inline std::unique_ptr<Attachment> prepare_attachment(const RunningProcess& target) {
    const RunningJvm jvm(target);
    jvm.require_agents();
    return std::make_unique<JvmAttachment>(jvm);
}

inline std::vector<Format> formats() {
    std::vector<Format> all = jfr::formats();
    all.insert(all.end(), {unified_format(), legacy::format()});
    return all;
}

inline constexpr Runtime descriptor{
    .name = "hotspot",
    .inject = inject_preload,
    .adapt = adapt,
    .attach = {"JVM", RunningJvm::is_in, prepare_attachment, RunningJvm::title},
    .logs = {formats},
    .tunable = {"HotSpot", jvmti::read_tried_flags, apply_tried_flags},
    .dumps = {{"a JVM's hprof file", "JAVA PROFILE 1.0", read_hprof}, prepare_dumper},
};

}  // namespace gctap::hotspot
