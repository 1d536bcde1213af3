#pragma once

#include <optional>

#include "cli/heap.h"
#include "runtimes/shared/heap_dumps.h"

namespace gctap {

struct LiveDump {
    Fd file;
    std::string who;
    std::optional<TracingGctap> tracing;
};

/// Says what a dump will cost the process, and takes it. Throws Error, and leaves the process alone, if there is no
/// room.
LiveDump take_dump(pid_t pid, const HeapFlags& flags);

}  // namespace gctap
