#pragma once

#include <fmt/core.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "output/retention.h"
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

    /// A traced command writes to the same stdout and stderr.
    void share_with_command();
    /// The descriptor of stdout has been replaced, and out() lets go of the old one.
    void follow_stdout();

    Stream& out() { return out_; }
    Stream& err() { return err_; }
    Pace pace() const { return pace_; }

    /// What %L stands for: $LOGS_DIRECTORY, else the XDG state folder, else a private temporary one.
    const std::string& logs_folder();

    /// Says where that is, the first time. A replay says it in finish(), so that its reports come first.
    void announce_logs_folder();

    /// The one for this folder and limit.
    Retention& retention(const std::string& folder, RetentionLimit limit);

    /// An output has lost records to an error, such as a full disk, and the user has been told.
    void note_failed_write() { failed_write_ = true; }
    bool failed_write() const { return failed_write_; }

    /// A process ran untraced or an input is cut off, of which no event tells the plugins, and the user has been told.
    void note_missing_input() { missing_input_ = true; }
    bool missing_input() const { return missing_input_; }

    /// Call after the last output. Waits for stdout, and tells of an error that writing it has met.
    void finish();

    /// The pipes and devices whose readers took nothing when an output to them was last closed.
    std::set<std::string> stuck_devices;

private:
    void say_line(const std::string& line);
    void erase_progress();

    Pace pace_;
    Stream err_;
    Stream out_;
    std::optional<std::string> logs_folder_;
    std::map<std::tuple<std::string, std::int64_t, std::int64_t>, Retention> retentions_;
    bool logs_folder_used_ = false;
    bool failed_write_ = false;
    bool missing_input_ = false;
    bool showing_progress_ = false;
};

}  // namespace gctap
