#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace gctap {

/// Where one controller's files for a process are.
struct Cgroup {
    /// The folder of its cgroup, and then those above it, as far as they are mounted.
    std::vector<std::string> folders;
    /// It is in a cgroup outside our namespace whose files cannot be found, so its limits are unknown.
    bool hidden = false;

    /// Looks in our own mounts, and then in those of the process.
    static Cgroup of(pid_t pid, std::string_view controller);

    /// From the text of /proc/PID/cgroup, and of a mountinfo file whose mount points are under `root_folder`.
    static Cgroup find(pid_t pid, std::string_view controller, std::string_view cgroups, std::string_view mounts,
                       const std::string& root_folder = "");
};

}  // namespace gctap
