#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "system/fd.h"

namespace gctap {

struct Rotation {
    std::int64_t size_bytes = 0;
    std::int64_t keep = 0;  ///< earlier parts, beside the current one
    bool operator==(const Rotation&) const = default;
};

/// A new file of whole records. It never takes the place of another: "mmu.log" becomes "mmu-2.log" if it has to.
/// Earlier parts are "mmu.log.1", "mmu.log.2" and so on, from the newest.
class OutputFile {
public:
    /// Makes the folder too. Throws Error if it cannot.
    OutputFile(const std::string& path, std::optional<Rotation> rotation);
    OutputFile(const OutputFile&) = delete;
    ~OutputFile() { flush(); }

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
    std::string path_;
    std::optional<Rotation> rotation_;
    Fd file_;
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
