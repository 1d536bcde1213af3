#pragma once

#include "jvm.h"
#include "runtimes/shared/jvmti/direct_memory.h"

namespace gctap::openj9 {

/// Sends a thread's name, and what it has allocated so far. `thread` is null for the caller.
void send_thread(const Link::Use& link, const Jvm& jvm, JNIEnv* jni, jthread thread, ThreadChange change);
void send_all_threads(const Link::Use& link, const Jvm& jvm, JNIEnv* jni, ThreadChange change = ThreadChange::listed);

/// Tells the adapter how much the JVM holds for classes, and returns that.
std::int64_t share_class_bytes(const Link::Use& link, const Jvm& jvm);

/// Publishes memory_use as it changes.
class MemoryGauges {
public:
    void follow(const Link::Use& link, const Jvm& jvm, JNIEnv* jni);

    /// A new gctap has been told nothing yet.
    void reset() { published_ = {0, 0}; }

private:
    bool opened_ = false;
    DirectMemory direct_;
    std::pair<std::int64_t, std::int64_t> published_{0, 0};
};

}  // namespace gctap::openj9
