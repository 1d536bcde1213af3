#pragma once

#include <map>
#include <vector>

#include "system/fd.h"
#include "viewers/status.h"

namespace gctap::hotspot {

class CountersFile;

/// Reads every JVM that this user may see, in containers too, from its file of performance counters. The JVM does
/// nothing for it.
class JvmMonitor {
public:
    /// Just these processes, or all if there are none.
    explicit JvmMonitor(std::vector<int> only) : only_(std::move(only)) {}

    /// A JVM whose file is damaged is left out.
    std::vector<ProcessStatus> read();

private:
    /// A process that has enough threads to be a JVM.
    struct Candidate {
        Ns began{};
        Ns next_look{};  ///< at its memory map
        Ns look_every{};
        bool is_jvm = false;
        bool is_openj9 = false;
        bool traced = false;
        Fd counters{-1};
        std::optional<std::int64_t> collections;  ///< at the last reading, as is the next
        std::int64_t eden_bytes = 0;
        std::int64_t allocated_bytes = 0;
    };

    void find_candidates();
    static void look_at(int pid, Candidate& candidate);
    static void estimate_allocation(const CountersFile& counters, Candidate& jvm, ProcessStatus& status);

    std::vector<int> only_;
    std::map<int, Candidate> candidates_;
    Ns next_search_{};
    std::string bytes_;
};

}  // namespace gctap::hotspot
