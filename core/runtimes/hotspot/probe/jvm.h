#pragma once

#include <jvmti.h>

#include "counters.h"
#include "heap.h"
#include "runtimes/hotspot/jvm_identity.h"
#include "runtimes/shared/jvmti/agent.h"
#include "runtimes/shared/jvmti/java_class.h"
#include "runtimes/shared/jvmti/link.h"

namespace gctap::hotspot {

/// Why each of the probe's routes into the JVM is closed; "" if it is open.
struct Obstacles {
    const char* log;
    const char* stops;  ///< and the kinds of pauses, which come from the log or from the watch on JDK 8's stops
    const char* pauses;
    const char* waits;
    const char* thread_bytes;
    const char* sampler;
    const char* survivors;
    const char* failures;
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
struct Jvm : Agent {
    /// Whether merely taking a JVMTI environment would cost the program something for good.
    static bool is_slowed_by_jvmti(JNIEnv* jni) { return jni->GetVersion() >> 16 >= 21; }

    void open(JavaVM* its_vm, JNIEnv* jni);

    void publish_process_start(const Link::Use& link, JNIEnv* jni, const Obstacles& obstacles, bool attached) const;

    bool is_hotspot = false;
    char version[80] = {};
    bool has_named_threads = true;    ///< the kernel has names for those of the collector
    int jdk = 0;                      ///< its feature version, such as 17
    const void* in_libjvm = nullptr;  ///< any address in that library
    const void* in_libjava = nullptr;
    VmStructs structs;
    Collector collector = Collector::unknown;
    const Heap* heap = nullptr;
    Counters counters;
    std::int64_t pause_workers = unread;  ///< the most that it will start of those that run only in pauses
};

/// The first part of a system property; empty if there is none.
class Property {
public:
    Property(const Jvm& jvm, JNIEnv* jni, const char* name);
    const char* text() const { return text_; }

private:
    char text_[4000] = {};
};

}  // namespace gctap::hotspot
