#include "samplers/numa_sampler.h"

#include <fmt/core.h>
#include <numa.h>

#include <algorithm>
#include <cstring>

#include "system/clock.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

/// A region can lie across nodes. It belongs to the one that holds most of this many of its pages.
constexpr std::size_t pages_per_region = 3;

/// The numbers in a file such as "0-3,8".
std::set<int> numbers_in(const std::string& path) {
    const std::string text = read_file(path).value_or("");
    std::set<int> numbers;
    for (std::string_view rest = text; const auto first = eat_integer(rest); eat(rest, ",")) {
        const auto last = eat(rest, "-") ? eat_integer(rest) : first;
        for (std::int64_t number = *first; number <= last; ++number) numbers.insert(static_cast<int>(number));
    }
    return numbers;
}

bool in_use(const Region& region) { return region.committed() && !region.free(); }

}  // namespace

NumaSampler::NumaSampler(const Process& process, Tasks& tasks) : process_(process), tasks_(tasks), samples_(100ms) {
    // From sysfs, which still answers where a container forbids the NUMA calls that libnuma starts with.
    const std::string folder = "/sys/devices/system/node/";
    placement_.nodes = numbers_in(folder + "has_memory");
    if (placement_.nodes.size() == 1) only_memory_node_ = *placement_.nodes.begin();
    for (const int node : numbers_in(folder + "has_cpu")) {
        placement_.nodes.insert(node);
        for (const int cpu : numbers_in(fmt::format("{}node{}/cpulist", folder, node))) node_of_cpu_[cpu] = node;
    }
}

const Placement& NumaSampler::place(const HeapRegions& heap, bool residency) {
    const auto locate_where = [&](auto wanted) {
        std::vector<const Region*> regions;
        for (const Region& region : heap.regions()) {
            if (region.committed() && wanted(region)) regions.push_back(&region);
        }
        locate(regions);
    };
    const bool sampled = samples_.run([&] {
        auto before = std::exchange(node_at_, {});
        locate_where([](const Region&) { return true; });
        if (tasks_.ending()) node_at_ = std::move(before);
        place_threads(residency);
    });
    // Regions that have come into use since the sample had no pages then.
    if (!sampled && !only_memory_node_) {
        locate_where([&](const Region& region) { return in_use(region) && !node_at_[region.address()]; });
    }

    placement_.regions.clear();
    for (const Region& region : heap.regions()) {
        const auto found = region.committed() ? node_at_.find(region.address()) : node_at_.end();
        const std::optional<int> node = found != node_at_.end() ? found->second : std::nullopt;
        placement_.regions.push_back(node || !in_use(region) ? node : only_memory_node_);
    }
    placement_.age = std::chrono::abs(heap.time() - samples_.last());
    return placement_;
}

void NumaSampler::locate(const std::vector<const Region*>& regions) {
    if (regions.empty()) return;
    std::vector<void*> pages;
    for (const Region* region : regions) {
        const auto used = static_cast<std::uint64_t>(region->used_bytes().value_or(0));
        const std::uint64_t step = (used > 0 ? used : region->size_bytes()) / pages_per_region;
        for (std::size_t page = 0; page < pages_per_region; ++page) {
            pages.push_back(reinterpret_cast<void*>(region->address() + page * step));
        }
    }
    std::vector<int> nodes(pages.size(), -1);
    if (numa_move_pages(process_.pid(), pages.size(), pages.data(), nullptr, nodes.data(), 0) != 0) {
        const bool ended = errno == ESRCH || errno == EINVAL;
        if (!ended) placement_.problem = fmt::format("the kernel refused move_pages: {}", std::strerror(errno));
        return;
    }
    placement_.problem.clear();
    auto first = nodes.begin();
    for (const Region* region : regions) {
        const auto last = first + pages_per_region;
        const auto votes = [&](int node) { return node < 0 ? 0 : std::count(first, last, node); };
        const int node = *std::max_element(first, last, [&](int a, int b) { return votes(a) < votes(b); });
        node_at_[region->address()] = node >= 0 ? std::optional(node) : std::nullopt;
        first = last;
    }
}

void NumaSampler::place_threads(bool residency) {
    ++sample_count_;
    decltype(nodes_of_thread_) threads;
    for (const auto& [tid, task] : tasks_.refresh()) {
        const std::vector<int> cpus = affinity_of(tid);
        std::set<int> nodes;
        for (const int cpu : cpus) {
            if (const auto found = node_of_cpu_.find(cpu); found != node_of_cpu_.end()) nodes.insert(found->second);
        }
        if (!cpus.empty()) threads[tid] = nodes;
    }
    // A runtime ends its collector's threads a while before it ends itself, and we may be late for its last cycles.
    const bool had_gc = std::ranges::any_of(placement_.threads, [](const auto& group) { return group.first.first; });
    const bool has_gc = std::ranges::any_of(threads, [&](const auto& thread) { return tasks_.is_gc(thread.first); });
    if (tasks_.ending() || (had_gc && !has_gc)) return;
    nodes_of_thread_ = std::move(threads);
    count_threads();
    placement_.residency = false;
    if (residency) read_residency();
}

void NumaSampler::count_threads() {
    ++sample_count_;
    placement_.threads.clear();
    for (const auto& [tid, nodes] : nodes_of_thread_) ++placement_.threads[{tasks_.is_gc(tid), nodes}];
}

void NumaSampler::read_residency() {
    const auto maps = read_file(process_.path("numa_maps"));
    if (!maps) return;
    placement_.residency = true;
    placement_.resident_bytes.clear();
    for (std::string_view lines = *maps; !lines.empty();) {
        std::string_view line = eat_until(lines, '\n');
        const std::int64_t page_bytes = integer_after(line, "kernelpagesize_kB=").value_or(0) * 1024;
        while (!(line = after(line, " N")).empty()) {
            const auto node = eat_integer(line);
            const auto pages = eat(line, "=") ? eat_integer(line) : std::nullopt;
            if (node && pages) placement_.resident_bytes[static_cast<int>(*node)] += *pages * page_bytes;
        }
    }
    placement_.last_ran.clear();
    for (const auto& entry : tasks_.refresh()) {
        const auto cpu = Process::stat_field(process_.path(fmt::format("task/{}/stat", entry.first)), 39);
        const auto found = node_of_cpu_.find(static_cast<int>(cpu.value_or(-1)));
        if (found != node_of_cpu_.end()) ++placement_.last_ran[found->second];
    }
}

}  // namespace gctap
