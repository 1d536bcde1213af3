#pragma once

#include "output/console.h"
#include "output/output_file.h"

namespace gctap {

/// Where one plugin's output goes.
struct OutputPlan {
    /// "stdout", "stderr", or a path in which %p is the pid, %n the plugin's name, %e its extension,
    /// %L the logs folder and %% a percent sign.
    std::string pattern;
    std::string name;
    std::string extension;
    std::optional<Rotation> rotation;
    std::optional<RetentionLimit> retention;
    bool announced = false;  ///< the user did not choose the file, and is told its name

    bool is_console() const { return pattern == "stdout" || pattern == "stderr"; }

    /// Throws Error on a % that stands for nothing.
    std::string path(Console& console, std::optional<std::int64_t> pid) const;

    bool operator==(const OutputPlan&) const = default;
};

/// The open output of one plugin instance.
class Destination {
public:
    /// Throws Error if it cannot be opened.
    Destination(const OutputPlan& plan, Console& console, std::optional<std::int64_t> pid);

    void write(std::string_view record);
    void flush();
    bool full() const { return file_ && file_->full(); }
    void rotate();

    /// How many records were dropped since the last one that was written, and are not yet in a mark.
    std::int64_t unmarked() const { return gap_ - marked_; }
    /// How many records the gap has in all.
    std::int64_t gap() const { return gap_; }
    /// Sets the text that stands for the gap. It is written with the next record that the output takes.
    void mark_gap(std::string mark);

    /// The last records follow, and a slow reader's backlog may grow further to take them.
    void begin_closing() { closing_ = true; }
    /// Writes what is left. Returns how many records were dropped, after saying so.
    std::int64_t close();

    /// Of the file or device; else "stdout" or "stderr".
    const std::string& path() const { return file_ ? file_->path() : path_; }

private:
    /// Writes at once, and returns whether the output took it.
    bool write_now(std::string_view bytes);
    void write_last_mark();
    void count_dropped(std::int64_t records);
    void count_dropped_by_file();
    void report_error();

    Console& console_;
    std::string plugin_;
    std::string path_;
    bool announced_;
    std::optional<OutputFile> file_;
    std::optional<Stream> device_;
    Stream* stream_ = nullptr;
    std::int64_t dropped_ = 0;
    std::int64_t dropped_by_file_ = 0;
    std::int64_t gap_ = 0;
    std::int64_t marked_ = 0;  ///< the records that mark_ stands for
    std::string mark_;
    bool closing_ = false;
    bool complained_ = false;
};

}  // namespace gctap
