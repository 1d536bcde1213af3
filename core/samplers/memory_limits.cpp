#include "samplers/memory_limits.h"

#include <unistd.h>

#include "system/files.h"
#include "system/scan.h"

namespace gctap {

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
    return least;
}

std::optional<std::int64_t> MemoryLimits::oom_kills() const {
    const auto count_in = [](const std::string& file) {
        return integer_after(read_file(file).value_or(""), "\noom_kill ");
    };
    // In version 2, a cgroup without the memory controller is counted by the nearest one above it that has it.
    for (const std::string& folder : cgroup_.folders) {
        for (const char* file : {"/memory.events", "/memory.oom_control"}) {
            if (const auto count = count_in(folder + file)) return count;
        }
    }
    return count_in("/proc/vmstat");
}

}  // namespace gctap
