// How much more memory can be used before the kernel kills something.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "samplers/cgroup.h"

namespace gctap::heap {

/// The least that the machine or any of these cgroups has left, if the files in the cache are given up.
std::uint64_t free_memory(const Cgroup& cgroup);

inline std::uint64_t free_memory_of(pid_t pid) { return free_memory(Cgroup::of(pid, "memory")); }

}  // namespace gctap::heap
