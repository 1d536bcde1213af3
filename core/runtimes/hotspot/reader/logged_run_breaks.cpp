// Where one JVM's lines end: at the start of another's, or at a stretch that is missing from the log.
#include "runtimes/hotspot/reader/logged_run.h"
#include "system/clock.h"

namespace gctap::hotspot {
namespace {

/// Threads write their lines out of order, by as long as one of them can be kept from running.
constexpr Ns most_disorder = 10s;
/// One thread writes the lines of all pauses, so their stamps never go back by more than their rounding.
constexpr Ns most_disorder_of_pauses = 2ms;
/// The first line of a rotated part is at most this much older than the last line of the part before it.
constexpr Ns most_overlap_of_parts = 100ms;
/// With nothing else to go by, a part continues the one before it only if it begins this soon afterwards.
constexpr Ns most_gap_between_parts = 1s;
/// A JVM's threads can go on logging for this long after it has printed its heap at exit.
constexpr Ns most_time_after_exit = 100ms;
/// Two parts of one JVM agree this closely on the date at which it started.
constexpr Ns most_drift_of_dates = 2s;
/// A part can open with a line of a concurrent cycle that began this many cycles ago.
constexpr std::int64_t most_cycles_behind = 8;
/// Within one file, a shorter run of unused numbers is not taken for missing lines.
constexpr std::int64_t fewest_missing_in_file = 10;
/// Numbers that skip mean missing lines only in a log that has had this many in a row, and so is not filtered.
constexpr std::int64_t fewest_in_a_row = 8;

}  // namespace

bool LoggedRun::is_once_per_cycle(std::string_view text) {
    return text.starts_with("Pause Young") || text.starts_with("Pause Full") || text.starts_with("Pause Mark Start") ||
           text.starts_with("Pause Init Mark");
}

LoggedRun::Break LoggedRun::break_before(const Decorators& line, std::string_view message) const {
    if (!clock_set_) return Break::none;
    const auto cycle = eat_cycle(message);
    const Ns time = time_of(line).value_or(now_);
    if (!cycle) {
        if (begins_log(message) && (announced_ || last_cycle_)) return Break::new_jvm;
        if (time >= now_ - most_disorder) return Break::none;
        return line.tags == Decorators::Tags::stops ? Break::backward : Break::new_jvm;
    }
    if (time < now_ - most_disorder) return Break::backward;
    if (is_pause_end(message)) {
        if (counts_uptime_ && time < last_pause_time_ - most_disorder_of_pauses) return Break::backward;
        // Up to JDK 12, a full pause is logged before the young one that holds it, and has the next number.
        const bool repeats = *cycle == last_paused_cycle_ || *cycle + 1 < last_paused_cycle_;
        if (repeats && is_once_per_cycle(message)) return Break::backward;
    }
    if (*cycle <= last_cycle_.value_or(*cycle)) return Break::none;
    const bool skips = *cycle - last_cycle_.value_or(0) > fewest_missing_in_file && pauses_ > 0 &&
                       (cycles_in_a_row_ >= fewest_in_a_row || cycles_in_a_row_ == last_cycle_);
    return skips || (exited_ && time > *exited_ + most_gap_between_parts) ? Break::forward : Break::none;
}

bool LoggedRun::may_be_later_part(const Opening& next) const {
    const auto time = time_of({.wall_clock = next.wall_clock, .uptime = next.uptime});
    if (next.begins_run || timed_ != time.has_value()) return false;
    if (!time) return !exited_;
    if (*time < now_ - most_overlap_of_parts || (exited_ && *time > *exited_ + most_time_after_exit)) return false;
    return !started_on_ || !next.wall_clock ||
           std::chrono::abs(*next.wall_clock - *time - *started_on_) < most_drift_of_dates;
}

bool LoggedRun::continues_with(const Opening& next) const {
    if (!may_be_later_part(next)) return false;
    if (next.serial && (last_cycle_ || announced_)) {
        const std::int64_t last = last_cycle_.value_or(-1);
        // A log that has been filtered down to some of its cycles has gaps everywhere.
        const std::int64_t ahead = std::max(most_cycles_ahead, 2 * widest_skip_);
        return *next.serial >= last - most_cycles_behind && *next.serial <= last + ahead;
    }
    if (next.last_stop && counts_uptime_) return *next.last_stop < now_ + most_overlap_of_parts;
    return time_of({.wall_clock = next.wall_clock, .uptime = next.uptime}).value_or(now_) <
           now_ + most_gap_between_parts;
}

std::int64_t LoggedRun::cycles_missing_before(const Opening& next) const {
    if (!may_be_later_part(next) || !next.serial || !last_cycle_) return 0;
    return std::max<std::int64_t>(*next.serial - *last_cycle_ - 1, 0);
}

}  // namespace gctap::hotspot
