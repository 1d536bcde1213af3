#pragma once

#include <jvmti.h>

#include "agent.h"
#include "stack_text.h"

namespace gctap::jvmti {

/// Text that JVMTI has allocated.
class JvmtiText {
public:
    explicit JvmtiText(jvmtiEnv* jvmti) : jvmti_(jvmti) {}
    JvmtiText(const JvmtiText&) = delete;
    ~JvmtiText() { jvmti_->Deallocate(reinterpret_cast<unsigned char*>(text_)); }

    char** place() { return &text_; }
    const char* text() const { return text_ != nullptr ? text_ : ""; }

private:
    jvmtiEnv* jvmti_;
    char* text_ = nullptr;
};

/// Describes the calling Java thread, which is in native code, through JVMTI if the probe has that. A method is only
/// ever looked up while it is on that thread's stack, so its class cannot have been unloaded. Nothing here allocates in
/// the Java heap.
class OwnStack {
public:
    static constexpr int deepest = 128;

    /// Adds the calling thread's innermost frames by some means of the JVM's own.
    using Walker = void(StackText& text, int depth);

    constexpr explicit OwnStack(const Agent& agent) : agent_(agent) {}

    void open(JNIEnv* jni, Walker* without_jvmti);

    /// Null if the caller is no Java thread, or has an exception pending.
    JNIEnv* jni() const;

    /// Starts a record's text with the thread's name.
    StackText begin(JNIEnv* jni, std::string_view subject) const;

    /// Adds the innermost frames, and returns how many JVMTI found.
    int add_frames(JNIEnv* jni, StackText& text, int depth = deepest) const;

private:
    void describe(JNIEnv* jni, const jvmtiFrameInfo& frame, FrameText& text) const;
    std::int32_t line_of(const jvmtiFrameInfo& frame) const;

    jthread current_thread(JNIEnv* jni) const;

    const Agent& agent_;
    Walker* walk_ = nullptr;
    jclass thread_class_ = nullptr;
    jmethodID current_method_ = nullptr;
    jfieldID name_field_ = nullptr;
};

}  // namespace gctap::jvmti
