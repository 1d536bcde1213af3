#pragma once

#include <map>

#include "samplers/process.h"

namespace gctap {

/// Finds the processes that have come, gone, or may have started a runtime. A process that has not changed costs one
/// system call, and none of its locks.
class ProcessScan {
public:
    struct Changed {
        Process process;
        bool has_threads;  ///< besides its first, as every runtime that can be attached has
    };
    struct News {
        std::vector<pid_t> gone;  ///< a pid that has been given to another process is in both
        std::vector<Changed> changed;
    };

    News scan(Ns now);

private:
    struct Seen {
        ino_t inode = 0;
        std::optional<std::int64_t> start_ticks;
        nlink_t links = 0;  ///< when it was last reported
        Ns reported{};
        Ns gap{};  ///< before the next report, which grows for a process that keeps changing
    };

    std::map<pid_t, Seen> seen_;
};

}  // namespace gctap
