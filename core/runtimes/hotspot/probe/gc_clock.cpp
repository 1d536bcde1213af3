#include "gc_clock.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <utility>

#include "records.h"
#include "system_calls.h"

namespace gctap::hotspot {
namespace {

constexpr const char* tasks = "/proc/self/task";

std::int64_t nanoseconds_on(clockid_t clock) {
    timespec time{};
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * std::int64_t{1'000'000'000} + time.tv_nsec : unread;
}

GcClock::Activity activity_of(std::string_view name) {
    if (name.starts_with("GC Thread#") || name.starts_with("ParGC Thread")) return GcClock::in_pauses;
    return is_concurrent_thread_name(name) ? GcClock::between_pauses : GcClock::always;
}

}  // namespace

std::int64_t GcClock::count_threads() {
    struct stat folder {};
    return status_of(AT_FDCWD, tasks, folder) ? static_cast<std::int64_t>(folder.st_nlink) - 2 : 0;
}

void GcClock::look(std::int64_t newest) {
    if (looking_.exchange(true)) return;
    if (DIR* folder = opendir(tasks)) {
        // Threads are listed from the oldest, after "." and "..".
        if (newest > 0) seekdir(folder, 2 + std::max<std::int64_t>(0, count_threads() - newest));
        pid_t last = 0;
        bool wrapped = false;
        while (const dirent* entry = readdir(folder)) {
            pid_t tid = 0;
            for (const char* digit = entry->d_name; *digit >= '0' && *digit <= '9'; ++digit)
                tid = tid * 10 + *digit - '0';
            wrapped = wrapped || tid < last;
            last = tid;
            if (tid > 0 && (newest > 0 || wrapped || tid > seen_twice_)) consider(dirfd(folder), entry->d_name, tid);
        }
        // A thread has its parent's name until it first runs, so each is looked at twice.
        if (newest == 0) seen_twice_ = std::exchange(seen_once_, last);
        closedir(folder);
    }
    looking_ = false;
}

void GcClock::consider(int folder, const char* name, pid_t tid) {
    const int count = count_;
    if (count == capacity || std::find(tids_, tids_ + count, tid) != tids_ + count) return;
    char text[32];
    std::snprintf(text, sizeof text, "%.20s/comm", name);
    const int file = openat(folder, text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    const ssize_t length = ::read(file, text, sizeof text);
    close(file);
    const std::string_view thread_name(text, std::max<ssize_t>(length, 0));
    if (!is_gc_thread_name(thread_name)) return;
    tids_[count] = tid;
    activities_[count] = activity_of(thread_name);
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
