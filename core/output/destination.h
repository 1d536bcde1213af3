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
    void rotate() { file_->rotate(); }

    /// Writes what is left. Returns how many records were dropped, after saying so.
    std::int64_t close();

private:
    Console& console_;
    std::string plugin_;
    std::optional<OutputFile> file_;
    std::optional<Stream> device_;
    Stream* stream_ = nullptr;
    std::int64_t dropped_ = 0;
    bool complained_ = false;
};

}  // namespace gctap
