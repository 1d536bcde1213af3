#pragma once

#include <sys/stat.h>

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "system/fd.h"

namespace gctap {

/// Reads a file that is still being written, as one stream across its rotations and truncations.
class FollowedFile {
public:
    /// `path` need not exist yet. It may also be a pipe, or "-" for stdin. Throws Error if it cannot be read.
    explicit FollowedFile(std::string path);

    /// Stores up to `size` bytes, and returns how many: 0 if there are none just now. It never waits. Throws Error.
    std::size_t read(char* into, std::size_t size);

    bool exists() const { return !files_.empty(); }
    /// Whether it is a pipe whose writer has gone.
    bool ended() const { return ended_; }

private:
    /// A new file can get the inode of one that was removed, so its last change is part of what identifies it.
    using Identity = std::tuple<std::int64_t, std::int64_t, ino_t, off_t>;
    struct File {
        Fd fd;
        struct stat status;
    };

    static Identity identity_of(const struct stat& status);
    std::vector<File> unread_parts() const;
    std::size_t read_pipe(char* into, std::size_t size);
    bool holds_last_bytes(const File& file) const;
    void recover_from_truncation();
    bool queue_newer_files();

    std::string path_;
    std::deque<File> files_;   ///< the one being read, and the newer ones
    std::set<Identity> done_;  ///< rotated parts that have been read, or that were there from the start
    off_t offset_ = 0;
    std::string last_bytes_;  ///< those just before `offset_`
    bool ended_ = false;
};

}  // namespace gctap
