#pragma once

#include <array>
#include <functional>

#include "runtimes/hotspot/log/log_text.h"
#include "runtimes/hotspot/probe/records.h"
#include "system/fd.h"

namespace gctap::hotspot {

/// Our end of the probe's private log. We hold the file, so its last lines outlive the JVM.
class PrivateLogTail {
public:
    /// Takes nothing but a memory file, as any other could make a read wait.
    explicit PrivateLogTail(Fd file);

    /// Notes how long the file is, and returns whether it has changed. Call it before the ring is drained, so that all
    /// which the JVM sent before those lines is read before them.
    bool look();

    /// Takes a line that came through the ring.
    void add(const LineHeader& header, std::string_view line);

    /// Visits the whole lines that have been added, or that the file had at the last look, in the JVM's order.
    void visit(const std::function<void(const LogLine&)>& visitor);

    /// Whether the probe has thrown lines away since the last call.
    bool take_loss() { return std::exchange(lost_, false); }

private:
    /// Reads the file up to that place, and frees its memory.
    void fetch_until(off_t end);
    void skip_to(off_t offset);
    bool is_repeat(Ns time, std::string_view message);

    Fd file_;
    off_t size_ = 0;
    off_t offset_ = 0;
    off_t freed_ = 0;
    std::string text_;
    bool lost_ = false;
    /// The time and the hash of the message, for each of the last few lines.
    std::array<std::pair<Ns, std::size_t>, 16> recent_{};
    std::size_t lines_read_ = 0;
};

}  // namespace gctap::hotspot
