// What the kernel says of this process's threads, in /proc.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <string_view>

#include "records.h"

namespace gctap::jvmti {

constexpr const char* threads_folder = "/proc/self/task";

inline int open_thread_file(pid_t tid, const char* name, int access) {
    char path[64];
    std::snprintf(path, sizeof path, "%s/%d/%s", threads_folder, tid, name);
    return open(path, access | O_CLOEXEC);
}

/// The start of one of a thread's files; empty if it cannot be read.
class ThreadFile {
public:
    ThreadFile(pid_t tid, const char* name) {
        const int file = open_thread_file(tid, name, O_RDONLY);
        if (file < 0) return;
        size_ = std::max<ssize_t>(0, read(file, text_, sizeof text_));
        close(file);
    }

    std::string_view text() const { return {text_, size_}; }

private:
    char text_[80];
    std::size_t size_ = 0;
};

/// The kernel's number for a thread's CPU clock, as pthread_getcpuclockid() makes it.
inline clockid_t cpu_clock_of(pid_t tid) { return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3U | 6U); }

inline std::int64_t nanoseconds_on(clockid_t clock) {
    timespec time{};
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * std::int64_t{1'000'000'000} + time.tv_nsec : unread;
}

inline std::int64_t count_threads() {
    struct stat folder {};
    // Old C libraries have no symbol for this call.
#ifdef SYS_newfstatat
    const bool known = syscall(SYS_newfstatat, AT_FDCWD, threads_folder, &folder, 0) == 0;
#else
    const bool known = stat(threads_folder, &folder) == 0;
#endif
    return known ? static_cast<std::int64_t>(folder.st_nlink) - 2 : 0;
}

/// The oldest thread for whose tid `is_it` holds, past the `skipped` oldest; 0 if there is none.
template <class Test>
pid_t find_thread(Test is_it, std::int64_t skipped = 0) {
    DIR* folder = opendir(threads_folder);
    if (folder == nullptr) return 0;
    // The list begins with "." and "..".
    if (skipped > 0) seekdir(folder, 2 + skipped);
    pid_t found = 0;
    for (const dirent* entry = nullptr; found == 0 && (entry = readdir(folder)) != nullptr;) {
        pid_t tid = 0;
        std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), tid);
        if (tid > 0 && is_it(tid)) found = tid;
    }
    closedir(folder);
    return found;
}

}  // namespace gctap::jvmti
