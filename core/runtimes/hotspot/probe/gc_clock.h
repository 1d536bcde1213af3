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

    /// On one thread at a time. A thread that has ended counts with its last reading.
    std::int64_t read();

    static std::int64_t read_process();

private:
    static constexpr int capacity = 2048;

    void consider(int folder, const char* name, pid_t tid);

    pid_t tids_[capacity]{};
    std::int64_t readings_[capacity]{};
    std::atomic<int> count_ = 0;
    std::atomic<bool> looking_ = false;
    pid_t seen_once_ = 0;  ///< the newest thread that has been
    pid_t seen_twice_ = 0;
};

}  // namespace gctap::hotspot
