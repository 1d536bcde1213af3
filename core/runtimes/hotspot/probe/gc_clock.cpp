#include "gc_clock.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "records.h"
#include "thread_files.h"

namespace gctap::hotspot {
namespace {

std::int64_t nanoseconds_on(clockid_t clock) {
    timespec time{};
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * std::int64_t{1'000'000'000} + time.tv_nsec : unread;
}

GcClock::Activity activity_of(std::string_view name) {
    if (name.starts_with("GC Thread#") || name.starts_with("ParGC Thread")) return GcClock::in_pauses;
    return is_concurrent_thread_name(name) ? GcClock::between_pauses : GcClock::always;
}

}  // namespace

void GcClock::look(std::int64_t newest) {
    if (looking_.exchange(true)) return;
    pid_t last = 0;
    bool wrapped = false;
    find_thread(
        [&](pid_t tid) {
            wrapped = wrapped || tid < last;
            last = tid;
            if (newest > 0 || wrapped || tid > seen_twice_) consider(tid);
            return false;
        },
        newest > 0 ? count_threads() - newest : 0);
    // A thread has its parent's name until it first runs, so each is looked at twice.
    if (newest == 0 && last != 0) seen_twice_ = std::exchange(seen_once_, last);
    looking_ = false;
}

void GcClock::consider(pid_t tid) {
    const int count = count_;
    if (count == capacity || std::find(tids_, tids_ + count, tid) != tids_ + count) return;
    const ThreadFile name(tid, "comm");
    if (!is_gc_thread_name(name.text())) return;
    tids_[count] = tid;
    activities_[count] = activity_of(name.text());
    count_ = count + 1;
    if (activities_[count] == in_pauses) ++pause_workers_;
}

std::int64_t GcClock::read(Activity activity) {
    std::int64_t total = 0;
    for (int index = 0, count = count_; index < count; ++index) {
        // The kernel's number for a thread's CPU clock, as pthread_getcpuclockid() makes it.
        const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(tids_[index]) << 3U | 6U);
        if ((activities_[index] & activity) != 0 || readings_[index] == 0) {
            readings_[index] = std::max(readings_[index], nanoseconds_on(clock));
        }
        total += readings_[index];
    }
    return count_ > 0 ? total : unread;
}

std::int64_t GcClock::read_process() { return nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID); }

}  // namespace gctap::hotspot
