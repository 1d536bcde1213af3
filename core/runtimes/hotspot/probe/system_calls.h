// Calls that old C libraries have no symbol for, so that the probe loads with those too.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gctap::hotspot {

/// Of the descriptor itself if `path` is empty.
inline bool status_of(int folder, const char* path, struct stat& status) {
#ifdef SYS_newfstatat
    return syscall(SYS_newfstatat, folder, path, &status, AT_EMPTY_PATH) == 0;
#else
    return fstatat(folder, path, &status, AT_EMPTY_PATH) == 0;
#endif
}

inline int make_memory_file(const char* name) {
    constexpr unsigned close_on_exec = 1;
    return static_cast<int>(syscall(SYS_memfd_create, name, close_on_exec));
}

}  // namespace gctap::hotspot
