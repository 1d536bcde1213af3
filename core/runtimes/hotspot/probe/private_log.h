#pragma once

#include <jni.h>

#include "async_writer.h"
#include "jvm.h"

namespace gctap::hotspot {

/// An output of the JVM's unified log that is ours alone, for the facts that nothing else has. The JVM takes it for a
/// file, but gets a stream that hands each line to a function of the probe's. So it has no descriptor, and nothing that
/// can fill or wait. Use it from one Java thread at a time.
class PrivateLog {
public:
    /// Gets whole lines, on the thread that writes them and under the log's lock.
    using Reader = void(std::string_view lines);

    /// Finds the way to run diagnostic commands. Call once.
    void prepare(const Jvm& jvm, JNIEnv* jni, Reader* reader);

    /// Whether the thread that a line is about writes it, at that moment. Under -Xlog:async another does, later.
    bool is_prompt() const { return execute_ != nullptr && !writer_.exists(); }

    /// Starts the log with the tags that the demand needs, and with the starts of pauses if they are wanted. Returns
    /// why it cannot, or null.
    const char* open(JNIEnv* jni, const Link::Use& link, bool pause_starts);
    void follow(JNIEnv* jni, const Link::Use& link, bool pause_starts);
    /// Returns false if it must be tried again later.
    bool close(JNIEnv* jni);

    /// Runs any other diagnostic command. Its answer is a local reference, which is null if it failed.
    jstring run(JNIEnv* jni, const char* command) const;

private:
    using Execute = jstring (*)(JNIEnv*, jobject, jstring);

    /// Returns whether the JVM took the tags without a complaint.
    bool select(JNIEnv* jni, const char* tags);
    bool select_changed(JNIEnv* jni, std::uint64_t levels, unsigned first_tag, unsigned end_tag);
    void change_levels(JNIEnv* jni, const Link::Use& link, std::uint64_t levels);

    const Jvm* jvm_ = nullptr;
    Execute execute_ = nullptr;
    AsyncWriter writer_;
    bool wanted_ = false;
    std::uint64_t levels_ = 0;  ///< four bits for each tag
};

}  // namespace gctap::hotspot
