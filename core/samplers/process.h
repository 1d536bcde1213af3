#pragma once

#include <sys/types.h>

#include <gctap/events.hpp>
#include <vector>

#include "samplers/cgroup.h"

namespace gctap {

/// What /proc says of another process. Anything can be missing, as the process may be gone or hidden.
class Process {
public:
    explicit Process(pid_t pid) : pid_(pid) {}

    /// All that we may see.
    static std::vector<Process> all();

    pid_t pid() const { return pid_; }
    std::string path(std::string_view file) const;
    std::string command() const;
    /// When it began, on the monotonic clock, to a hundredth of a second.
    std::optional<Ns> began() const;
    /// The same in the kernel's own terms, which tells it from a later process with its pid.
    std::optional<std::int64_t> start_ticks() const { return stat_field(path("stat"), 22); }
    std::optional<pid_t> parent() const;
    /// Its effective user, as we know users.
    std::optional<uid_t> user() const;
    /// Its pid as it sees itself.
    pid_t own_pid() const;
    /// A number that tells its namespace of this kind, such as "net", from the others.
    std::optional<ino_t> namespace_of(std::string_view kind) const;
    /// Also true if that cannot be told.
    bool shares_our_namespace(std::string_view kind) const;
    /// A variable of the environment that it began with.
    std::optional<std::string> variable(std::string_view name) const;
    /// Those that have not ended.
    std::vector<Process> children() const;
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
    explicit CpuLimits(const Process& process) : CpuLimits(process.pid(), Cgroup::of(process.pid(), "cpu")) {}
    CpuLimits(pid_t pid, Cgroup cgroup) : pid_(pid), cgroup_(std::move(cgroup)) {}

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
    Cgroup cgroup_;
};

/// The CPUs that a thread may run on; none if it is gone.
std::vector<int> affinity_of(pid_t tid);

}  // namespace gctap
