#pragma once

#include "events/sink.h"
#include "system/fd.h"

namespace gctap::hotspot {

/// The dump that a JVM wrote as its memory ran out. `gctap heap` analyses it in a process of its own, which refuses a
/// dump for which there is no memory, and which the kernel would kill before the JVM.
class WrittenDump {
public:
    /// Call it while the JVM runs.
    explicit WrittenDump(pid_t jvm);
    WrittenDump(const WrittenDump&) = delete;
    ~WrittenDump();

    /// The JVM has finished this file, which is analysed if its holders are `wanted`. Returns what to tell the user.
    std::string begin(const std::string& path, bool wanted);
    /// Publishes the holders if they are ready.
    void poll(Ns now, Sink& sink);
    /// The same, once the JVM has ended. It waits as long as the end of a run allows.
    void finish(Ns now, Sink& sink);

private:
    void analyse(const Fd& dump);
    void stop();

    Fd root_;  ///< the JVM's, which outlasts it
    uid_t user_ = 0;
    std::string path_;
    pid_t child_ = 0;
    Fd output_;
    std::string event_;
};

}  // namespace gctap::hotspot
