#pragma once

#include <jvmti.h>

#include "counters.h"
#include "heap.h"
#include "link.h"

namespace gctap::hotspot {

/// Why each of the probe's routes into the JVM is closed; "" if it is open.
struct Obstacles {
    const char* log;
    const char* thread_bytes;
    const char* sampler;
    const char* gc_calls;
    const char* stack_walker;
};

/// The reason for a fact that needs a field which the JVM's tables do not have.
constexpr const char* unnamed = "this JVM does not describe the structures that hold it";

/// What this JVM is, and what can be read from it.
struct Jvm {
    void open(JavaVM* vm, jvmtiEnv* jvmti);

    /// A function of libjava's, or of a library that it needs; null if there is none.
    void* symbol_for_libjava(const char* name) const;

    void publish_process_start(const Link::Use& link, jvmtiEnv* jvmti, const Obstacles& obstacles, bool attached) const;

    int jdk = 0;                      ///< its feature version, such as 17
    const void* in_libjvm = nullptr;  ///< any address in that library
    const void* in_libjava = nullptr;
    void* libjava = nullptr;
    VmStructs structs;
    Collector collector = Collector::unknown;
    const Heap* heap = nullptr;
    Counters counters;
    std::int64_t pause_workers = unread;  ///< the most that it will start of those that run only in pauses
};

}  // namespace gctap::hotspot
