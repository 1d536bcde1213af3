#pragma once

#include "jvm.h"
#include "runtimes/shared/jvmti/direct_memory.h"

namespace gctap::hotspot {

/// Publishes memory_use from the JVM's counters and the JDK's static fields. It works on the probe's own thread, so it
/// costs a pause nothing.
class MemoryGauges {
public:
    /// Publishes a change at once if `urgent`, and otherwise about once a second.
    void follow(const Link::Use& link, JNIEnv* jni, const Jvm& jvm, bool urgent);

    /// A new gctap has been told nothing yet.
    void reset() { published_ = {}; }

private:
    struct Reading {
        std::int64_t metadata = unread;
        std::int64_t classes = unread;
        std::int64_t direct = unread;
        std::int64_t finalizers = unread;
        bool operator==(const Reading&) const = default;
    };

    void find_fields(JNIEnv* jni, const Jvm& jvm);

    bool searched_ = false;
    jclass vm_class_ = nullptr;
    jfieldID finalizers_ = nullptr;
    DirectMemory direct_;
    std::int64_t metadata_limit_ = unread;
    Reading published_;
    std::int64_t published_at_ = 0;
};

}  // namespace gctap::hotspot
