#include "replay/window.h"

#include <gctap/text.hpp>
#include <regex>

#include "config/values.h"
#include "system/clock.h"
#include "system/error.h"
#include "system/scan.h"

namespace gctap {
namespace {

using Kind = TimeLimit::Kind;

constexpr Ns day = 24h;

std::optional<TimeLimit> parse_clock(const std::string& text) {
    static const std::regex form(
        R"((?:(\d{4})-(\d\d)-(\d\d)[T ])?([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)([.,]\d{1,9})?)?)"
        R"( ?(Z|([+-])([01]\d|2[0-3]):?([0-5]\d))?)",
        std::regex::icase);
    enum Group { year = 1, month, day_of_month, hour, minute, second, fraction, zone, sign, zone_hours, zone_minutes };
    std::smatch parts;
    if (!std::regex_match(text, parts, form)) return std::nullopt;
    const auto number = [&](Group group) { return parts[group].matched ? std::stoi(parts[group]) : 0; };

    TimeLimit limit{Kind::time_of_day, 1h * number(hour) + 1min * number(minute) + 1s * number(second)};
    if (parts[fraction].matched) limit.value += Ns(std::stoi((parts[fraction].str() + "00000000").substr(1, 9)));
    if (parts[zone].matched) {
        limit.utc_offset_s = (number(zone_hours) * 3600 + number(zone_minutes) * 60) * (parts[sign] == "-" ? -1 : 1);
    }
    if (!parts[year].matched) return limit;
    const auto date = std::chrono::year(number(year)) / number(month) / number(day_of_month);
    if (!date.ok() || number(year) < 1970 || number(year) > 2100) return std::nullopt;
    limit.kind = Kind::date;
    limit.value += std::chrono::sys_days(date).time_since_epoch();
    return limit;
}

/// Its time since 1970 in UTC if it is a date, or since midnight in UTC if it is a time of day.
Ns in_utc(const TimeLimit& limit, Ns local_offset) {
    return limit.value - (limit.utc_offset_s ? Ns(1s * *limit.utc_offset_s) : local_offset);
}

Ns within_day(Ns time) { return (time % day + day) % day; }

void widen(std::optional<Interval>& range, Interval more) {
    range = range ? Interval{std::min(range->from, more.from), std::max(range->to, more.to)} : more;
}

bool is_time_of_day(const std::optional<TimeLimit>& limit) { return limit && limit->kind == Kind::time_of_day; }

/// A recording's figures are not to be trusted, and these are far from overflowing.
std::optional<Ns> date_of_start(const ProcessStart& process) {
    const bool plausible = process.wall_clock() > Ns{} && process.wall_clock() < 200 * 365 * day;
    return plausible ? process.wall_clock() : std::nullopt;
}

Ns offset_of(const ProcessStart& process) {
    return 1s * std::clamp<std::int64_t>(process.utc_offset_s().value_or(0), -86'400, 86'400);
}

}  // namespace

TimeLimit TimeLimit::parse(std::string_view text) {
    const std::string bare(trimmed(text));
    std::optional<TimeLimit> limit = parse_clock(bare);
    try {
        if (!limit) limit = TimeLimit{Kind::uptime, parse_duration(bare)};
    } catch (const Error&) {
        throw Error(
            "\"{}\" is not a time; write a time since the process began (30s), a time of day (16:18:52), or a date and "
            "time (2025-03-09T16:18:52Z)",
            bare);
    }
    limit->text = bare;
    return *limit;
}

Window::Window(std::string_view from, std::string_view to) {
    if (!from.empty()) from_ = TimeLimit::parse(from);
    if (!to.empty()) to_ = TimeLimit::parse(to);
    if (!from_ || !to_ || from_->kind != to_->kind || from_->utc_offset_s.has_value() != to_->utc_offset_s.has_value())
        return;
    Ns length = in_utc(*to_, {}) - in_utc(*from_, {});
    // From 23:50 to 00:10 passes midnight, whereas from 16:20 to 16:18 is a slip.
    if (from_->kind == Kind::time_of_day && length < -day / 2) length += day;
    if (length <= Ns{}) throw Error("--from {} is not before --to {}", from_->text, to_->text);
}

// The window is the first with these times of day that ends after the files begin.
void Window::choose_days(Ns start, Ns offset) {
    const auto day_for = [&](const TimeLimit& limit, Ns earliest) {
        return earliest + within_day(in_utc(limit, offset) - earliest) - in_utc(limit, offset);
    };
    const Ns midnight = start - within_day(start + offset);
    if (to_ && is_time_of_day(to_)) to_day_ = day_for(*to_, from_ ? start + Ns(1) : midnight);
    if (!from_ || !is_time_of_day(from_)) return;
    if (to_ && to_day_) {
        from_day_ = day_for(*from_, *to_day_ + in_utc(*to_, offset) - day);
    } else {
        from_day_ = day_for(*from_, std::chrono::floor<std::chrono::minutes>(start));
        from_is_next_day_ = *from_day_ + in_utc(*from_, offset) >= midnight + day;
    }
}

std::optional<Interval> Window::limits_for(const ProcessStart& process) {
    const std::optional<Ns> began = date_of_start(process);
    const Ns offset = offset_of(process);
    if (began && !from_day_ && !to_day_) {
        offset_ = offset;
        choose_days(*began + process.time(), offset);
    }
    const auto on_its_clock = [&](const TimeLimit& limit, std::optional<Ns> its_day) -> std::optional<Ns> {
        if (limit.kind == Kind::uptime) return limit.value;
        if (!began) return std::nullopt;
        return its_day.value_or(Ns{}) + in_utc(limit, its_day ? offset_ : offset) - *began;
    };
    const std::optional<Ns> from = from_ ? on_its_clock(*from_, from_day_) : Ns::min();
    const std::optional<Ns> to = to_ ? on_its_clock(*to_, to_day_) : Ns::max();
    return from && to ? std::optional(Interval{*from, *to}) : std::nullopt;
}

void Window::note(const ProcessStart& process, Ns end, bool shown) {
    shown_ = shown_ || shown;
    widen(uptimes_, {process.time(), end});
    if (const auto began = date_of_start(process)) widen(dates_, {*began + process.time(), *began + end});
}

bool Window::move_to_other_day() {
    if (from_day_ && std::exchange(from_is_next_day_, false)) {
        *from_day_ -= day;
        return true;
    }
    if (from_ || !to_ || !to_day_ || !dates_ || *to_day_ + day + in_utc(*to_, offset_) > dates_->to) return false;
    *to_day_ += day;
    return true;
}

std::string Window::why_missed() const {
    const std::string limits =
        (from_ ? "--from " + from_->text : "") + (from_ && to_ ? " " : "") + (to_ ? "--to " + to_->text : "");
    const Interval uptimes = uptimes_.value_or(Interval{});
    const std::string range = fmt::format("{:.3f}s to {:.3f}s", in_seconds(uptimes.from), in_seconds(uptimes.to));
    if (dates_) {
        const auto local = [&](Ns date) { return date_text(date + offset_, "%Y-%m-%d %H:%M:%S", true); };
        return fmt::format("{} is outside the input, which covers {}, or {} to {}", limits, range, local(dates_->from),
                           local(dates_->to));
    }
    if ((from_ && from_->kind != Kind::uptime) || (to_ && to_->kind != Kind::uptime)) {
        return fmt::format("{} needs dates, and the input has none; give a time since the process began, from {}",
                           limits, range);
    }
    return fmt::format("{} is outside the input, which covers {}", limits, range);
}

}  // namespace gctap
