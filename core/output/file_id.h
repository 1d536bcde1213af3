#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>

#include "system/fd.h"

namespace gctap {

/// Tells a file from one that has taken its name. The inode alone would not, as the next new file may get it.
struct FileId {
    std::uint64_t inode = 0;
    std::pair<std::int64_t, std::uint32_t> born;
    bool operator==(const FileId&) const = default;

    static std::optional<FileId> of(const Fd& file) { return at(file.get(), "", AT_EMPTY_PATH); }
    static std::optional<FileId> of(const std::string& path) { return at(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW); }

private:
    static std::optional<FileId> at(int fd, const char* path, int flags) {
        struct statx status {};
        if (statx(fd, path, flags, STATX_INO | STATX_BTIME, &status) == 0) {
            return FileId{status.stx_ino,
                          {std::int64_t{status.stx_btime.tv_sec}, std::uint32_t{status.stx_btime.tv_nsec}}};
        }
        // The filters of older container runtimes forbid statx.
        struct stat plain {};
        return errno == EPERM && fstatat(fd, path, &plain, flags) == 0 ? std::optional(FileId{plain.st_ino})
                                                                       : std::nullopt;
    }
};

}  // namespace gctap
