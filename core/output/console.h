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

    /// A line of gctap's own, on stderr. Users' text in it stays text.
    template <class... Arguments>
    void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        say_line(fmt::format(format, std::forward<Arguments>(arguments)...));
    }

    Stream& out() { return out_; }
    Stream& err() { return err_; }
    Pace pace() const { return pace_; }

    /// What %L stands for: $LOGS_DIRECTORY, else the XDG state folder, else a private temporary one.
    const std::string& logs_folder();

    /// Says where that is, the first time.
    void announce_logs_folder();

private:
    void say_line(const std::string& line);

    Pace pace_;
    Stream err_;
    Stream out_;
    std::optional<std::string> logs_folder_;
    bool announced_ = false;
};

}  // namespace gctap
