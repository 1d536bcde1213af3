#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>

#include "output/console.h"
#include "output/file_id.h"
#include "system/clock.h"

namespace gctap {

struct Rotation {
    std::int64_t size_bytes = 0;
    std::int64_t keep = 0;  ///< earlier parts, beside the current one
    bool operator==(const Rotation&) const = default;
};

/// A new file of whole records. It never takes the place of another: "mmu.log" becomes "mmu-2.log" if it has to.
/// Earlier parts are "mmu.log.1", "mmu.log.2" and so on, from the newest. Rotation moves and deletes only the parts
/// that it made. A file that is deleted while it is open is written again, whole.
///
/// However many of these there are, they hold at most a quarter of the descriptors that the process may have. The
/// others open their file for each flush.
class OutputFile {
public:
    /// Makes the folder too. Throws Error if it cannot. `retention`, if given, is that of the file's folder.
    OutputFile(const std::string& path, std::optional<Rotation> rotation, Console& console,
               Retention* retention = nullptr);
    OutputFile(const OutputFile&) = delete;
    ~OutputFile();

    void write(std::string_view record);
    void flush();
    /// Flushes, and sees to it that all that was written is in a file that has a name.
    void finish();

    bool full() const { return rotation_ && size_ + std::ssize(buffer_) >= rotation_->size_bytes; }
    /// Starts the next part.
    void rotate();

    const std::string& path() const { return path_; }
    std::int64_t dropped() const { return dropped_; }
    /// Why records were dropped.
    const std::string& problem() const { return problem_; }

private:
    /// These set errno if they fail.
    bool create();
    bool create_under_free_name();
    bool create_part();
    bool reopen();
    bool restore();

    bool is_deleted() const;
    void look_for_deletion();
    void shift_parts();
    void close_if_scarce();
    void release();

    std::string wanted_;
    std::string path_;
    Console& console_;
    std::optional<Rotation> rotation_;
    Retention* retention_;
    std::uint64_t retained_ = 0;
    Fd file_;
    std::optional<FileId> id_;  ///< of the current part, once it has been made
    std::int64_t size_ = 0;
    std::int64_t records_ = 0;
    std::deque<std::optional<FileId>> earlier_parts_;  ///< from the newest
    Ns next_look_{};
    bool seen_deleted_ = false;
    std::string buffer_;
    std::int64_t buffered_records_ = 0;
    std::int64_t dropped_ = 0;
    std::string problem_;
};

/// Throws Error if no file could be made at `path`. Leaves nothing behind. `proven` keeps the folders that passed.
void require_writable(const std::string& path, std::set<std::string>& proven);

}  // namespace gctap
