#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>

#include "output/stream.h"

namespace gctap {

/// This process's stdout and stderr, and what else all outputs share.
class Console {
public:
    explicit Console(Pace pace);
    ~Console() { erase_progress(); }

    /// A line of gctap's own, on stderr. Users' text in it stays text.
    template <class... Arguments>
    void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        say_line(fmt::format(format, std::forward<Arguments>(arguments)...));
    }

    /// Shows a line on a terminal's stderr until anything else is written.
    void show_progress(const std::string& text);

    Stream& out() { return out_; }
    Stream& err() { return err_; }
    Pace pace() const { return pace_; }

    /// What %L stands for: $LOGS_DIRECTORY, else the XDG state folder, else a private temporary one.
    const std::string& logs_folder();

    /// Says where that is, the first time.
    void announce_logs_folder();

private:
    void say_line(const std::string& line);
    void erase_progress();

    Pace pace_;
    Stream err_;
    Stream out_;
    std::optional<std::string> logs_folder_;
    bool announced_ = false;
    bool showing_progress_ = false;
};

}  // namespace gctap
