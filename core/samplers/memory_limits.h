#pragma once

#include "samplers/process.h"

namespace gctap {

/// The memory that a process may use, and the kills with which the kernel enforces that.
class MemoryLimits {
public:
    explicit MemoryLimits(const Process& process) : cgroup_(Cgroup::of(process.pid(), "memory")) {}
    explicit MemoryLimits(Cgroup cgroup) : cgroup_(std::move(cgroup)) {}

    /// The lesser of its cgroups' limits and the machine's memory.
    std::optional<std::int64_t> bytes() const;

    /// How many processes of its cgroup the kernel has killed for lack of memory, ever. Where no cgroup counts that,
    /// it is the count for the whole machine.
    std::optional<std::int64_t> oom_kills() const;

private:
    Cgroup cgroup_;
};

}  // namespace gctap
