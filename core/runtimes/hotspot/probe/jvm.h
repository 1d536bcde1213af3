#pragma once

#include <jvmti.h>

#include "counters.h"
#include "heap.h"
#include "link.h"

namespace gctap::hotspot {

/// What this JVM is, and what can be read from it.
struct Jvm {
    void open(const void* in_libjvm);

    /// Publishes process_start. `no_log` is why there is no private log, or null.
    void publish_process_start(const Link::Use& link, jvmtiEnv* jvmti, const char* no_log, bool has_thread_bytes,
                               bool attached) const;

    VmStructs structs;
    Collector collector = Collector::unknown;
    const Heap* heap = nullptr;
    Counters counters;
    std::int64_t pause_workers = unread;  ///< the most that it will start of those that run only in pauses
};

}  // namespace gctap::hotspot
