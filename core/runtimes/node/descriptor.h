#pragma once

#include "runtimes/node/dump/dumps.h"
#include "runtimes/node/log/gc_trace.h"
#include "runtimes/node/tuning.h"
#include "runtimes/shared/preload.h"
#include "runtimes/shared/runtime.h"

namespace gctap::node {

std::unique_ptr<Adapter> adapt(const Adapter::Context& context);

inline std::vector<Format> formats() { return {gc_trace_format()}; }

/// The preloaded library makes Node load the probe, which publishes finished events and raw samples.
inline constexpr Runtime descriptor{
    .name = "node",
    .inject = inject_preload,
    .adapt = adapt,
    .logs = {formats},
    .tunable = {"Node", read_tried_flags, apply_tried_flags},
    .dumps = {{"a V8 heap snapshot", R"({"snapshot":)", read_snapshot}, prepare_dumper},
};

}  // namespace gctap::node
