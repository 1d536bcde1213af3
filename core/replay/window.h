// The stretch of time that a replay is limited to.
#pragma once

#include <gctap/events.hpp>

namespace gctap {

/// A time as a user gives it.
struct TimeLimit {
    enum class Kind { uptime, time_of_day, date };

    /// Takes "30s", "16:18:52" or RFC 3339. Throws Error.
    static TimeLimit parse(std::string_view text);

    Kind kind = Kind::uptime;
    Ns value{};  ///< since the process began, since midnight, or since 1970 in the time's own zone
    std::optional<std::int64_t> utc_offset_s;  ///< of a date; without it, the date is in the process's zone
    std::string text;
};

/// Finds --from and --to on the clock of each process of one replay, and remembers whether any process lay between.
class Window {
public:
    /// A limit that is empty is not set. Throws Error if one is no time, or if they are in the wrong order.
    explicit Window(std::string_view from = "", std::string_view to = "");

    bool is_set() const { return from_ || to_; }

    /// Nothing if a limit needs the date, and the process has none.
    std::optional<Interval> limits_for(const ProcessStart& process);

    /// Says how long a process was watched, and whether any of that lay in the window.
    void note(const ProcessStart& process, Ns end, bool shown);

    /// Whether it is set, and no process has lain in it.
    bool is_missed() const { return is_set() && !shown_; }
    /// A time of day alone may mean another day than the one that was tried. Returns whether that is worth a try.
    bool move_to_other_day();
    /// Why the window was missed, with the range that the files cover.
    std::string why_missed() const;

    /// Some process has gone past the window's end.
    bool passed = false;

private:
    void choose_days(Ns start, Ns offset);

    std::optional<TimeLimit> from_;
    std::optional<TimeLimit> to_;
    std::optional<Ns> from_day_;  ///< the midnights that the times of day count from, since 1970 in UTC
    std::optional<Ns> to_day_;
    bool from_is_next_day_ = false;
    bool shown_ = false;
    std::optional<Interval> uptimes_;
    std::optional<Interval> dates_;  ///< since 1970 in UTC
    Ns offset_{};
};

}  // namespace gctap
