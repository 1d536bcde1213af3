#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "output/retention.h"

namespace gctap {

struct Rotation {
    std::int64_t size_bytes = 0;
    std::int64_t keep = 0;  ///< earlier parts, beside the current one
    bool operator==(const Rotation&) const = default;
};

/// A new file of whole records. It never takes the place of another: "mmu.log" becomes "mmu-2.log" if it has to.
/// Earlier parts are "mmu.log.1", "mmu.log.2" and so on, from the newest.
///
/// However many of these there are, they hold at most a quarter of the descriptors that the process may have. The
/// others open their file for each flush.
class OutputFile {
public:
    /// Makes the folder too. Throws Error if it cannot. `retention`, if given, is that of the file's folder.
    OutputFile(const std::string& path, std::optional<Rotation> rotation, Retention* retention = nullptr);
    OutputFile(const OutputFile&) = delete;
    ~OutputFile();

    void write(std::string_view record);
    void flush();

    bool full() const { return rotation_ && size_ + std::ssize(buffer_) >= rotation_->size_bytes; }
    /// Starts the next part.
    void rotate();

    const std::string& path() const { return path_; }
    std::int64_t dropped() const { return dropped_; }
    /// Why records were dropped.
    const std::string& problem() const { return problem_; }

private:
    /// These two set errno if they fail.
    bool create();
    bool reopen();
    void close_if_scarce();
    void release();

    std::string path_;
    std::optional<Rotation> rotation_;
    Retention* retention_;
    std::uint64_t retained_ = 0;
    Fd file_;
    std::optional<ino_t> inode_;  ///< of the current part, once it has been made
    std::int64_t size_ = 0;
    std::int64_t parts_ = 0;
    std::string buffer_;
    std::int64_t buffered_records_ = 0;
    std::int64_t dropped_ = 0;
    std::string problem_;
};

/// Throws Error if no file could be made at `path`. Leaves nothing behind. `proven` keeps the folders that passed.
void require_writable(const std::string& path, std::set<std::string>& proven);

}  // namespace gctap
