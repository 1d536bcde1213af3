#pragma once

#include <unordered_map>

#include "samplers/placement.h"
#include "samplers/tasks.h"

namespace gctap {

/// Asks the kernel where a process's pages and threads are. That is too slow to do in a pause, or at every one.
class NumaSampler {
public:
    NumaSampler(const Process& process, Tasks& tasks);

    /// The latest placement of these regions and of the threads, sampled anew if that is due.
    const Placement& place(const HeapRegions& heap, bool residency);

    /// Samples the threads alone, so that a process that ends before its first cycle has a placement.
    void place_threads(bool residency);
    /// Splits the threads last placed into GC threads and others anew.
    void count_threads();

    std::int64_t samples() const { return sample_count_; }

private:
    void locate(const std::vector<const Region*>& regions);
    void read_residency();

    const Process& process_;
    Tasks& tasks_;
    std::map<int, int> node_of_cpu_;
    std::optional<int> only_memory_node_;
    std::unordered_map<std::int64_t, std::optional<int>> node_at_;  ///< by a region's address
    std::map<pid_t, std::set<int>> nodes_of_thread_;
    Placement placement_;
    Budget samples_;
    std::int64_t sample_count_ = 0;
};

}  // namespace gctap
