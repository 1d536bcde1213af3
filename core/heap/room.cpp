#include "heap/room.h"

#include <algorithm>
#include <limits>

#include "system/files.h"
#include "system/scan.h"

namespace gctap::heap {
namespace {

/// Those of cgroup v2, and of v1.
constexpr struct {
    const char* limit;
    const char* usage;
    const char* prefix;
} names[] = {{"/memory.max", "/memory.current", "\n"},
             {"/memory.limit_in_bytes", "/memory.usage_in_bytes", "\ntotal_"}};

std::optional<std::int64_t> number_in(const std::string& path) {
    return integer_after(read_file(path).value_or(""), "");
}

}  // namespace

std::uint64_t free_memory(const Cgroup& cgroup) {
    const auto kilobytes = integer_after(read_file("/proc/meminfo").value_or(""), "MemAvailable:");
    std::int64_t least = kilobytes ? *kilobytes * 1024 : std::numeric_limits<std::int64_t>::max();
    for (const std::string& folder : cgroup.folders) {
        for (const auto& [limit_file, usage_file, prefix] : names) {
            const auto limit = number_in(folder + limit_file);
            const auto usage = number_in(folder + usage_file);
            if (!limit || !usage) continue;
            const std::string figures = "\n" + read_file(folder + "/memory.stat").value_or("");
            const std::int64_t cached = integer_after(figures, std::string(prefix) + "active_file ").value_or(0) +
                                        integer_after(figures, std::string(prefix) + "inactive_file ").value_or(0);
            // A container sees no folder above its own. Version 1 gives the least of their limits here.
            const std::int64_t above = integer_after(figures, "hierarchical_memory_limit ").value_or(*limit);
            least = std::min(least, std::min(*limit, above) - std::max<std::int64_t>(*usage - cached, 0));
        }
    }
    return std::max<std::int64_t>(least, 0);
}

}  // namespace gctap::heap
