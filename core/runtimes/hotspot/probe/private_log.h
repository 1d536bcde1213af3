#pragma once

#include <jvmti.h>
#include <sys/stat.h>

#include "jvm.h"
#include "line_relay.h"

namespace gctap::hotspot {

/// An output of the JVM's unified log that is ours alone, for the facts that nothing else has. It is a memory file,
/// which gctap reads and empties: a pipe that filled would freeze the JVM. Use it from one Java thread at a time.
class PrivateLog {
public:
    constexpr explicit PrivateLog(const LineRelay& relay) : relay_(relay) {}

    /// Finds the way to run diagnostic commands. Call once.
    void prepare(JavaVM* vm, jvmtiEnv* jvmti, const Jvm& jvm);

    /// Starts a new log with the basic tags. Returns why it cannot, or null.
    const char* open(JNIEnv* jni);
    void close(JNIEnv* jni);
    int descriptor() const { return file_; }

    /// Whether the JVM writes this log through that descriptor. Any thread may ask.
    bool is_output(int file) const {
        struct stat status {};
        return is_ours(file, status);
    }

    /// gctap holds a lock on the file, even one that the JVM cannot log to, for as long as it lives.
    bool reader_is_dead() const;

    /// Logs what the demand needs, or nothing if there is no `reader`.
    void follow(JNIEnv* jni, const Link::Use& link, bool reader);

    /// Keeps the file small whether or not gctap reads it. It is told how many pauses there have been, and how many
    /// lines have gone through the ring.
    void limit_size(std::int64_t pauses, std::int64_t relayed_lines);

    /// Keeps the JVM from logging under the tag jvmti to outputs that take it only as a part of "all", as stdout does
    /// by default. Returns whether none of them will.
    bool silence_jvmti_tag(JNIEnv* jni) { return switch_jvmti_tag(jni, false); }
    void restore_jvmti_tag(JNIEnv* jni) {
        if (silenced_outputs_ != 0) switch_jvmti_tag(jni, true);
        silenced_outputs_ = 0;
    }

private:
    using Execute = jstring (*)(JNIEnv*, jobject, jstring);

    /// Returns whether the diagnostic command ran without a complaint.
    bool run(JNIEnv* jni, const char* command);
    bool select(JNIEnv* jni, const char* tags);
    void follow_tags(JNIEnv* jni, const Link::Use& link);
    bool is_ours(int file, struct stat& status) const;
    bool switch_jvmti_tag(JNIEnv* jni, bool on);

    const LineRelay& relay_;
    Execute execute_ = nullptr;
    Collector collector_ = Collector::unknown;
    int jdk_ = 0;
    bool is_hotspot_ = true;
    int file_ = -1;
    std::atomic<ino_t> inode_ = 0;
    bool usable_ = false;
    bool logging_ = false;
    bool with_tids_ = true;
    bool is_high_ = false;                ///< the JVM got the descriptor that we meant it to
    bool abandoned_ = false;              ///< an output of ours is left in the JVM, and a new one could get its name
    std::uint64_t levels_ = 0;            ///< four bits for each tag
    std::uint64_t silenced_outputs_ = 0;  ///< a bit for each, by its number
    off_t size_seen_ = 0;
    std::int64_t relayed_lines_seen_ = 0;
    std::int64_t pauses_seen_ = 0;
    int polls_without_lines_ = 0;
};

}  // namespace gctap::hotspot
