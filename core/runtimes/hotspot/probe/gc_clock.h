#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>

namespace gctap::hotspot {

/// The CPU time of the collector's threads, read exactly. The JVM starts them as it needs them, and tells nobody.
class GcClock {
public:
    /// Looks for GC threads among the `newest` threads, or among all that are fairly new if that
    /// is 0. If another thread is looking, it does not wait.
    void look(std::int64_t newest = 0);

    /// When a thread works.
    enum Activity : std::uint8_t { in_pauses = 1, between_pauses = 2, always = 3 };

    /// Call it from one thread at a time. Each reading is a system call, so those that cannot have run at such a time,
    /// and those that have ended, count with their last one.
    std::int64_t read(Activity activity);

    /// How many of the threads found run only in pauses.
    int pause_workers() const { return pause_workers_; }

    static std::int64_t read_process();

    /// Calls `visit(index, tid, is_worker)` for the VM thread, and for each worker that runs only in stops.
    template <class Visit>
    void for_each_in_stops(Visit visit) const {
        for (int index = 0, count = count_; index < count; ++index) {
            if (activities_[index] != between_pauses) visit(index, tids_[index], activities_[index] == in_pauses);
        }
    }

    static constexpr int capacity = 2048;

private:
    void consider(pid_t tid);

    pid_t tids_[capacity]{};
    std::int64_t readings_[capacity]{};
    Activity activities_[capacity]{};
    std::atomic<int> count_ = 0;
    std::atomic<int> pause_workers_ = 0;
    std::atomic<bool> looking_ = false;
    pid_t seen_once_ = 0;   ///< Threads up to this tid have had their names read once.
    pid_t seen_twice_ = 0;  ///< Threads up to this tid have had their names read twice, and are not read again.
};

}  // namespace gctap::hotspot
