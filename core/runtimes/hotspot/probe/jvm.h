#pragma once

#include <jvmti.h>

#include "counters.h"
#include "heap.h"
#include "link.h"
#include "runtimes/hotspot/jvm_identity.h"

namespace gctap::hotspot {

/// Why each of the probe's routes into the JVM is closed; "" if it is open.
struct Obstacles {
    const char* log;
    const char* stops;  ///< and the kinds of pauses, which come from the log or from the watch on JDK 8's stops
    const char* thread_bytes;
    const char* sampler;
    const char* gc_calls;
    const char* stack_walker;
};

/// The reason for a fact that needs a field which the JVM's tables do not have.
constexpr const char* unnamed = "this JVM does not describe the structures that hold it";
constexpr const char* not_hotspot =
    "this JVM is not HotSpot, so only its pauses can be seen; replay its GC log for more";

/// Before this, the log has a line for every thread at a stop, and not just for those that still run.
constexpr int first_jdk_logging_last_thread = 13;
constexpr int first_jdk_logging_merged_cards = 14;
constexpr int first_jdk_logging_refinement = 15;

/// What this JVM is, and what can be read from it.
struct Jvm {
    void open(JavaVM* vm, jvmtiEnv* jvmti, JNIEnv* jni);

    /// A function of libjava's, or of a library that it needs; null if there is none.
    void* symbol_for_libjava(const char* name) const;

    void publish_process_start(const Link::Use& link, jvmtiEnv* jvmti, const Obstacles& obstacles, bool attached) const;

    bool is_hotspot = false;
    char version[80] = {};
    bool has_named_threads = true;    ///< the kernel has names for those of the collector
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
