#include "samplers/memory_limits.h"

#include <unistd.h>

#include "system/clock.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

std::optional<std::int64_t> kills_in(const std::string& file) {
    return integer_after(read_file(file).value_or(""), "\noom_kill ");
}

}  // namespace

MemoryLimits::MemoryLimits(Cgroup cgroup) : cgroup_(std::move(cgroup)) {
    // In version 2, a cgroup without the memory controller is counted by the nearest one above it that has it.
    for (const std::string& folder : cgroup_.folders) {
        for (const char* file : {"/memory.events", "/memory.oom_control"}) {
            if (!kills_in(folder + file)) continue;
            kills_file_ = folder + file;
            return;
        }
    }
}

std::optional<std::int64_t> MemoryLimits::bytes() const {
    if (cgroup_.hidden) return std::nullopt;
    std::int64_t least = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
    for (const std::string& folder : cgroup_.folders) {
        for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
            const std::string text = read_file(folder + file).value_or("");
            std::string_view digits = text;
            least = std::min(least, eat_integer(digits).value_or(least));
        }
    }
    // A container sees no folder above its own. Version 1 gives the least of their limits here.
    const std::string stat = cgroup_.folders.empty() ? "" : read_file(cgroup_.folders[0] + "/memory.stat").value_or("");
    return std::min(least, integer_after(stat, "hierarchical_memory_limit ").value_or(least));
}

std::optional<std::int64_t> MemoryLimits::oom_kills() const { return kills_in(kills_file_); }

void OomWatch::look(Ns now) {
    if (now < next_look_) return;
    next_look_ = now + 100ms;
    const auto kills = limits_.oom_kills();
    if (kills != others_ && !process_.is_ending(process_.pid())) others_ = kills;
}

}  // namespace gctap
