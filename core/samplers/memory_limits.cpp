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

std::pair<std::int64_t, const std::string*> MemoryLimits::tightest() const {
    std::pair<std::int64_t, const std::string*> least{std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE),
                                                      nullptr};
    const auto consider = [&](std::optional<std::int64_t> limit, const std::string& folder) {
        if (limit && *limit < least.first) least = {*limit, &folder};
    };
    for (const std::string& folder : cgroup_.folders) {
        for (const char* file : {"/memory.max", "/memory.limit_in_bytes"})
            consider(integer_after(read_file(folder + file).value_or(""), ""), folder);
    }
    if (cgroup_.folders.empty()) return least;
    // A container sees no folder above its own. Version 1 gives the least of their limits here.
    const std::string& own = cgroup_.folders[0];
    consider(integer_after(read_file(own + "/memory.stat").value_or(""), "hierarchical_memory_limit "), own);
    return least;
}

std::optional<std::int64_t> MemoryLimits::bytes() const {
    return cgroup_.hidden ? std::nullopt : std::optional(tightest().first);
}

std::optional<CgroupMemory> MemoryLimits::cgroup_memory() const {
    const auto [limit, folder] = tightest();
    if (folder == nullptr) return std::nullopt;
    const std::string stat = "\n" + read_file(*folder + "/memory.stat").value_or("");
    CgroupMemory memory{limit};
    // The first two are of version 1, and the others of version 2.
    for (const char* label : {"\ntotal_rss ", "\ntotal_shmem ", "\nanon ", "\nkernel_stack ", "\npagetables "}) {
        if (const auto bytes = integer_after(stat, label))
            memory.charged_bytes = memory.charged_bytes.value_or(0) + *bytes;
    }
    if (memory.charged_bytes && contains(stat, "\nanon "))
        *memory.charged_bytes += integer_after(stat, "\nshmem ").value_or(0);
    return memory;
}

std::optional<std::int64_t> MemoryLimits::oom_kills() const { return kills_in(kills_file_); }

void OomWatch::look(Ns now) {
    if (now < next_look_) return;
    next_look_ = now + std::min<Ns>(slowdown_ * 100ms, 1s);
    const auto kills = limits_.oom_kills();
    if (kills != others_ && !process_.is_ending(process_.pid())) others_ = kills;
}

}  // namespace gctap
