#include "gc_clock.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "records.h"
#include "runtimes/shared/jvmti/thread_files.h"

namespace gctap::hotspot {
namespace {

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
        if ((activities_[index] & activity) != 0 || readings_[index] == 0) {
            readings_[index] = std::max(readings_[index], nanoseconds_on(cpu_clock_of(tids_[index])));
        }
        total += readings_[index];
    }
    return count_ > 0 ? total : unread;
}

std::int64_t GcClock::read_process() { return nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID); }

}  // namespace gctap::hotspot
