#pragma once

#include <unistd.h>

#include "output/console.h"
#include "samplers/process.h"
#include "system/clock.h"

namespace gctap {

/// Decides when a run under --wait-all is over. The command's orphans are then children of our parent.
class OrphanWait {
public:
    /// `occupied` is whether the command or any traced process still runs.
    bool is_over(bool occupied, Console& console) {
        if (occupied) {
            last_occupied_ = monotonic_now();
            return false;
        }
        std::vector<Process> orphans = Process(getppid()).children();
        std::erase_if(orphans, [](const Process& process) { return process.pid() == getpid(); });
        if (!orphans.empty() && monotonic_now() - last_occupied_ <= time_to_start) return false;
        for (const Process& process : orphans) {
            console.say("process {} ({}) lives on, but has started no runtime in {} s", process.pid(),
                        process.command(), time_to_start.count());
        }
        return true;
    }

private:
    /// How long an orphan may take to start a runtime.
    static constexpr auto time_to_start = 10s;

    Ns last_occupied_ = monotonic_now();
};

}  // namespace gctap
