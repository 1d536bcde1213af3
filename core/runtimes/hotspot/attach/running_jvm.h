#pragma once

#include <string>
#include <vector>

#include "samplers/process.h"

namespace gctap::hotspot {

/// Another process that has been found to be a HotSpot JVM which takes attach requests.
struct RunningJvm {
    /// Looks, and sends it nothing. Throws Error with the reason if it is not such a JVM, or not ours to look at.
    explicit RunningJvm(pid_t process_id);

    /// The processes that have a JVM's library loaded, as far as we may see.
    static std::vector<pid_t> candidates();

    Process process;
    std::int64_t own_pid = 0;  ///< as it sees itself
    uid_t user = 0;
    gid_t group = 0;
    /// SIGQUIT asks a JVM to start listening. Before it is ready, or under -Xrs, that signal would kill it.
    bool takes_signal = false;
};

}  // namespace gctap::hotspot
