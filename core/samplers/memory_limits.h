#pragma once

#include "samplers/process.h"

namespace gctap {

/// The tightest limit of a cgroup and those above it.
struct CgroupMemory {
    std::int64_t limit_bytes;
    /// What all the processes under that limit hold, but for the files that the kernel can take back.
    std::optional<std::int64_t> charged_bytes;
};

/// The memory that a process may use, and the kills with which the kernel enforces that.
class MemoryLimits {
public:
    explicit MemoryLimits(const Process& process) : MemoryLimits(Cgroup::of(process.pid(), "memory")) {}
    explicit MemoryLimits(Cgroup cgroup);

    /// The lesser of its cgroups' limits and the machine's memory.
    std::optional<std::int64_t> bytes() const;

    /// Nothing if no cgroup limits it to less than the machine has.
    std::optional<CgroupMemory> cgroup_memory() const;

    /// How many processes of its cgroup the kernel has killed for lack of memory, ever. Where no cgroup counts that,
    /// it is the count for the whole machine.
    std::optional<std::int64_t> oom_kills() const;

private:
    /// The limit, and the folder of the cgroup that sets it, which is null if none does.
    std::pair<std::int64_t, const std::string*> tightest() const;

    Cgroup cgroup_;
    std::string kills_file_ = "/proc/vmstat";
};

/// Tells the kernel's kill for lack of memory from any other SIGKILL.
class OomWatch {
public:
    OomWatch(const Process& process, const MemoryLimits& limits, int slowdown = 1)
        : process_(process), limits_(limits), slowdown_(slowdown) {}

    /// Call often while the process runs. A kill that it has outlived was that of another process.
    void look(Ns now);

    /// For a process that SIGKILL has ended: whether the kernel has counted a kill since it was last seen well.
    bool counted_a_kill() const { return others_ && limits_.oom_kills() > others_; }

private:
    const Process& process_;
    const MemoryLimits& limits_;
    int slowdown_;
    std::optional<std::int64_t> others_;
    Ns next_look_{};
};

}  // namespace gctap
