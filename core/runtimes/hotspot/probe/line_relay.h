#pragma once

#include <pthread.h>

#include <cstdarg>
#include <cstdio>

#include "link.h"

namespace gctap::hotspot {

/// Sends the lines of the private log through the ring, which saves the JVM a system call for each. While the ring is
/// crowded they go to the log's file after all, so none is lost that the file would have kept.
class LineRelay {
public:
    /// Takes over from the next line on. The JVM must be in the middle of one.
    void take_over(FILE* stream) {
        length_ = 0;
        line_in_file_ = file_has_grown_ = true;
        decorators_ = 0;
        stream_ = stream;
    }

    /// Call it in the middle of a line that the VM thread writes. That shows that threads write their own lines, which
    /// they do not under -Xlog:async.
    void meet_vm_thread();

    /// Any thread may call these five.
    bool on_vm_thread() const { return pthread_equal(vm_thread_, pthread_self()) != 0; }
    /// Whether the log can do without the decorator "tid", which costs the JVM a system call for each line.
    bool adds_tids() const { return adds_tids_; }
    void release(FILE* stream) {
        if (stream_.compare_exchange_strong(stream, nullptr)) adds_tids_ = false;
    }
    FILE* stream() const { return stream_; }
    std::int64_t lines() const { return lines_.load(std::memory_order_relaxed); }

    /// In place of vfprintf on stream(). The JVM prints a line in pieces, and holds the log's lock until it has ended.
    int print(Link& link, const char* format, va_list arguments);

private:
    /// Returns the piece's length, or -1 if it does not fit.
    int append(const char* format, va_list arguments);
    int append(std::string_view piece);
    bool append_tid();
    bool send(const Link::Use& link);
    void write_to_file();

    std::atomic<FILE*> stream_ = nullptr;
    std::atomic<std::int64_t> lines_ = 0;
    std::atomic<pthread_t> vm_thread_{};
    std::atomic<bool> adds_tids_ = false;
    pid_t vm_tid_ = 0;
    int decorators_ = 0;           ///< of this line so far
    bool line_in_file_ = false;    ///< the file has the first pieces of this line
    bool file_has_grown_ = false;  ///< since the last line that was sent
    std::size_t length_ = 0;
    char line_[4096] = {};
};

}  // namespace gctap::hotspot
