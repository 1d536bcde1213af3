#pragma once

#include <string>

#include "samplers/process.h"

namespace gctap {

/// What a process runs as, by the names that systemd and container engines give to its cgroup. It has one of the two
/// at most, as the unit around a container only repeats its id, or is the engine's own.
struct Service {
    static Service of(const Process& process);
    /// From the text of /proc/PID/cgroup.
    static Service in(std::string_view cgroups);

    /// Puts these names in the place of any that the process has given itself. They must outlive `start`.
    void describe(ProcessStart& start) const;

    std::string unit;
    std::string container;
};

/// The path on each line of /proc/PID/cgroup.
std::vector<std::string> cgroup_paths(std::string_view cgroups);

}  // namespace gctap
