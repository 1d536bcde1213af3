#pragma once

#include "runtimes/shared/running_process.h"

namespace gctap::hotspot {

/// Another process that has been found to be a HotSpot JVM which takes attach requests.
struct RunningJvm : RunningProcess {
    /// Looks, and sends it nothing. Throws Error with the reason if it is not such a JVM.
    explicit RunningJvm(const RunningProcess& running);

    /// Whether a process with these mappings has a JVM's library loaded.
    static bool is_in(std::string_view maps);
    static std::string title(const RunningProcess& target);

    /// Throws Error if its flags forbid loading an agent.
    void require_agents() const;

    /// SIGQUIT asks a JVM to start listening. Before it is ready, or under -Xrs, that signal would kill it.
    bool takes_signal = false;
};

}  // namespace gctap::hotspot
