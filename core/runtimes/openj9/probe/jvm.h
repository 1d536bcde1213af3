#pragma once

#include "runtimes/shared/jvmti/agent.h"
#include "structures.h"

namespace gctap::openj9 {

/// What the probe knows of its JVM, and the functions that OpenJ9 adds to JVMTI.
struct Jvm : Agent {
    /// Returns whether it is an OpenJ9. `jvmti` must be set.
    bool open(JNIEnv* jni);

    /// Whether some option of the collector's holds this text.
    bool was_given(std::string_view text) const {
        return std::string_view(options, option_bytes).find(text) != std::string_view::npos;
    }
    bool uses(std::string_view name) const { return name == policy; }

    /// `sampler` is why it cannot be sampled, and `log` why its stanzas cannot be had; "" if they can.
    struct Obstacles {
        const char* log;
        const char* sampler;
        const char* gc_calls;
        const char* gc_threads;
    };
    void publish_process_start(const Link::Use& link, const Obstacles& obstacles, bool attached) const;

    jvmtiExtensionFunction subscribe = nullptr;
    jvmtiExtensionFunction get_tid = nullptr;
    jvmtiExtensionFunction get_address = nullptr;
    jvmtiExtensionFunction get_free_bytes = nullptr;
    jvmtiExtensionFunction get_total_bytes = nullptr;
    jvmtiExtensionFunction get_memory_categories = nullptr;

    Structures structures;
    const void* in_libjava = nullptr;
    bool is_jdk_8 = false;
    bool reports_failures = false;
    bool exits_on_failure = false;
    bool has_java_agent = false;
    std::int64_t heap_max_bytes = unread;
    char policy[16] = {};
    char options[4096] = {};  ///< the collector's alone, each ended by a zero
    std::size_t option_bytes = 0;

private:
    void find_extensions();
    void read_options(JNIEnv* jni);
};

}  // namespace gctap::openj9
