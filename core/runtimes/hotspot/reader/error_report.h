#pragma once

#include "runtimes/hotspot/log/gc_log.h"

namespace gctap::hotspot {

/// Finds reports of OutOfMemoryError, with their stacks, in the program's output around a log.
class ErrorReports {
public:
    explicit ErrorReports(GcLog& log) : log_(log) {}

    /// Takes a line that is not the log's.
    void read_output(Ns time, std::string_view line);

    /// Takes a line of the log. It can come in the middle of a report, and even in the middle of its first line.
    void read_log_line(std::string_view line) {
        if (report_ || line.starts_with('E')) interrupt(line);
    }

    /// Hands on the report whose stack is still being read.
    void flush();

private:
    struct Frame {
        std::string function;
        std::string file;
        std::optional<std::int64_t> line;
    };
    struct Report {
        Ns time;
        std::string message;
        std::string thread;
        bool fatal = false;
        std::vector<Frame> frames;
        int interruptions = 0;
    };

    void interrupt(std::string_view line);
    static Frame frame_in(std::string_view text);

    GcLog& log_;
    std::optional<Report> report_;
    std::optional<std::string> dying_thread_;  ///< its error is still to be named
};

}  // namespace gctap::hotspot
