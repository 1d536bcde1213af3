#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>

namespace gctap::hotspot {

/// The CPU time of the collector's threads, read exactly. The JVM starts them as it needs them, and tells nobody.
class GcClock {
public:
    /// How many threads the process has.
    static std::int64_t count_threads();

    /// Looks for GC threads among the `newest` threads, or among all that are fairly new if that
    /// is 0. If another thread is looking, it does not wait.
    void look(std::int64_t newest = 0);

    /// When a thread can run, under the collectors that work in pauses. Under the others, any can run at any time.
    enum Shift : std::uint8_t { in_pauses = 1, between_pauses = 2, always = 3 };

    /// On one thread at a time. Each reading is a system call, so those that did not work in this shift, and those
    /// that have ended, count with their last one.
    std::int64_t read(Shift shift);

    /// How many of the threads found run only in pauses.
    int pause_workers() const { return pause_workers_; }

    static std::int64_t read_process();

private:
    static constexpr int capacity = 2048;

    void consider(int folder, const char* name, pid_t tid);

    pid_t tids_[capacity]{};
    std::int64_t readings_[capacity]{};
    Shift shifts_[capacity]{};
    std::atomic<int> count_ = 0;
    std::atomic<int> pause_workers_ = 0;
    std::atomic<bool> looking_ = false;
    pid_t seen_once_ = 0;  ///< the newest thread that has been
    pid_t seen_twice_ = 0;
};

}  // namespace gctap::hotspot
