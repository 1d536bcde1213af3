#pragma once

#include <functional>
#include <map>
#include <set>

#include "samplers/process.h"
#include "system/fd.h"

namespace gctap {

/// Paces a piece of work so that it takes at most a hundredth of the time, however large the process is.
class Budget {
public:
    explicit Budget(Ns least_gap) : least_gap_(least_gap) {}

    /// Runs `work` if it is due. Returns whether it did.
    bool run(const std::function<void()>& work);

    /// When the work last ran.
    Ns last() const { return last_; }

private:
    Ns least_gap_;
    Ns last_{};
    Ns next_{};
};

/// A process's threads, as the kernel lists them.
class Tasks {
public:
    using IsGcThread = std::function<bool(std::string_view name)>;

    struct Task {
        bool gc = false;
        Fd schedstat;  ///< of a GC thread
        Ns cpu{};
        int looks = 0;  ///< at its name, which is its parent's until it first runs
    };

    Tasks(const Process& process, IsGcThread is_gc, int slowdown = 1)
        : process_(process), is_gc_(std::move(is_gc)), slowdown_(slowdown) {}

    /// Looks for threads that have begun or ended. Once the process is gone, the last list stands.
    const std::map<pid_t, Task>& refresh();

    /// Counts a thread as a GC thread whatever its name. Its CPU time is left for the source to count.
    void mark_gc(pid_t tid);
    bool is_gc(pid_t tid) const { return tasks_.contains(tid) && tasks_.at(tid).gc; }

    /// Whether the process has begun to end, so that what was just read of its threads may be a remnant.
    bool ending() const;

    /// The CPU time of all GC threads, those that have ended too. Nothing if there never was one.
    std::optional<Ns> gc_cpu();

private:
    void scan();

    const Process& process_;
    IsGcThread is_gc_;
    int slowdown_;
    std::map<pid_t, Task> tasks_;
    std::vector<pid_t> gc_tids_;
    std::set<pid_t> marked_;  ///< and not yet seen
    std::optional<Ns> ended_gc_cpu_;
    Budget scans_{Ns{}};
    std::uint64_t links_ = 0;
    bool unnamed_ = false;
};

}  // namespace gctap
