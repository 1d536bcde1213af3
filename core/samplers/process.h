#pragma once

#include <sys/types.h>

#include <gctap/events.hpp>
#include <vector>

namespace gctap {

/// What /proc says of another process. Anything can be missing, as the process may be gone or hidden.
class Process {
public:
    explicit Process(pid_t pid) : pid_(pid) {}

    pid_t pid() const { return pid_; }
    std::string path(std::string_view file) const;
    std::string command() const;
    /// When it began, on the monotonic clock, to a hundredth of a second.
    std::optional<Ns> began() const;
    /// Whether it has ended, though its parent may not have reaped it yet.
    bool gone() const;

    /// Whether this thread is gone or going, as all are while the process ends.
    bool is_ending(pid_t tid) const;

    /// A field of a `stat` file, by its number in proc(5), from 4 on.
    static std::optional<std::int64_t> stat_field(const std::string& path, int number);

private:
    pid_t pid_;
};

/// The CPU that a process may use.
class CpuLimits {
public:
    explicit CpuLimits(const Process& process);
    /// From the text of /proc/PID/cgroup and /proc/self/mountinfo.
    CpuLimits(pid_t pid, std::string_view cgroups, std::string_view mounts);

    /// The lesser of its affinity and its quota.
    std::optional<double> processors() const;
    /// How long its tightest quota has held it back, ever. Nothing if it has no quota.
    std::optional<Ns> throttled() const;

private:
    struct Quota {
        double processors;
        std::string folder;
    };
    std::optional<Quota> tightest_quota() const;

    pid_t pid_;
    std::vector<std::string> folders_;  ///< of its cgroup and those above it
};

/// The CPUs that a thread may run on; none if it is gone.
std::vector<int> affinity_of(pid_t tid);

}  // namespace gctap
