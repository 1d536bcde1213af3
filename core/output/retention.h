#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "system/fd.h"

namespace gctap {

/// The most that a folder keeps of the files that were written under this limit.
struct RetentionLimit {
    std::int64_t size_bytes = 0;
    std::int64_t files = 0;
    bool operator==(const RetentionLimit&) const = default;
};

/// Holds one folder to a limit, across processes and runs, by deleting the files that were written longest ago.
///
/// Each file that is made under a limit gets an extended attribute with its name and inode, and no other file is ever
/// deleted: not a copy, nor one that the user has renamed. While a file is being written, its writer locks the byte of
/// the folder whose offset is the file's inode. So it needs no descriptor of its own to be safe, and a writer that dies
/// leaves no lock.
class Retention {
public:
    Retention(std::string folder, RetentionLimit limit);
    Retention(const Retention&) = delete;
    ~Retention();

    /// Marks a new file of the folder, and keeps it until release(), to which the result is given.
    std::uint64_t add(const std::string& name);
    void release(std::uint64_t inode);
    /// Marks a file under the name that rotation has given it.
    void mark(const std::string& name);
    void count_bytes(std::int64_t bytes);

    /// Whether some file could not be marked, so that later runs will not delete it.
    bool has_unmarked() const { return !unmarked_.empty(); }

private:
    void sweep_if_due();
    void sweep();

    std::string folder_;
    RetentionLimit limit_;
    Fd locks_;
    /// Where the file system has no extended attributes, the limit covers only this process's files.
    std::set<std::string> unmarked_;
    /// What was written since the last sweep. It starts full, so that the first file brings a sweep.
    RetentionLimit added_;
    bool over_limit_ = false;  ///< after the last sweep, because of files that were being written
};

}  // namespace gctap
