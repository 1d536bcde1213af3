// Reading a dump, plain or gzipped, from any offset and on any number of threads. It is read into small buffers and is
// never mapped, so that it adds nothing to the resident memory.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "system/error.h"
#include "system/fd.h"

namespace gctap::heap {

/// The content ended where there must be more.
struct CutOff {};

class DumpFile {
public:
    /// Throws Error unless it is a regular file.
    DumpFile(std::string name, Fd file);
    static DumpFile open(const std::string& path);
    ~DumpFile();

    const std::string& name() const { return name_; }
    /// On disk.
    std::uint64_t bytes() const { return bytes_; }
    bool is_compressed() const { return compressed_; }

    /// The error for content that cannot be right.
    Error damaged(std::uint64_t offset, std::string_view what) const;

    /// Is told of the share of the file that lies before each read, on the thread that reads.
    std::function<void(double share)> on_read;

private:
    friend class Cursor;
    class Inflater;

    std::size_t read_at(std::uint64_t offset, char* into, std::size_t size) const;
    /// One that stands at this offset of the content or before it. That may be `current`.
    std::unique_ptr<Inflater> inflater_for(std::uint64_t offset, std::unique_ptr<Inflater> current);
    void note_checkpoint(const Inflater& inflater);

    std::string name_;
    Fd file_;
    std::uint64_t bytes_ = 0;
    bool compressed_ = false;
    std::mutex checkpoints_lock_;
    std::vector<std::unique_ptr<Inflater>> checkpoints_;
};

/// One thread's place in a dump's content. What it gives lives until its next call.
class Cursor {
public:
    static constexpr std::size_t block_bytes = std::size_t{128} << 10;

    explicit Cursor(DumpFile& file);
    Cursor(const Cursor&) = delete;
    ~Cursor();

    std::uint64_t offset() const { return end_offset_ - (end_ - next_); }
    void seek(std::uint64_t offset);

    /// What comes next: at least `size` bytes, unless the content ends first.
    std::string_view peek(std::size_t size) {
        if (held() < size) fill(size);
        return {next_, held()};
    }
    /// These two throw CutOff.
    const char* take(std::size_t size) {
        if (held() < size && !fill(size)) throw CutOff();
        return std::exchange(next_, next_ + size);
    }
    void skip(std::uint64_t size) {
        if (size > held()) {
            seek(offset() + size - 1);
            take(1);
        } else {
            next_ += size;
        }
    }

    Error damaged(std::string_view what) const { return file_.damaged(offset(), what); }

private:
    std::size_t held() const { return end_ - next_; }
    bool fill(std::size_t size);
    std::size_t read(char* into, std::size_t size);

    DumpFile& file_;
    std::vector<char> buffer_;
    const char* next_ = nullptr;
    const char* end_ = nullptr;
    std::uint64_t end_offset_ = 0;
    std::unique_ptr<DumpFile::Inflater> inflater_;
};

}  // namespace gctap::heap
