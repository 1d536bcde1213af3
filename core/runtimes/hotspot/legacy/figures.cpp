#include "runtimes/hotspot/legacy/figures.h"

#include "runtimes/hotspot/log/log_text.h"
#include "system/clock.h"

namespace gctap::hotspot::legacy {
namespace {

constexpr std::size_t date_bytes = std::string_view("2022-08-01T17:16:33.170+0000").size();

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_point(char c) { return c == '.' || c == ','; }

bool take(std::string_view& text, std::string_view suffix) {
    if (!text.ends_with(suffix)) return false;
    text.remove_suffix(suffix.size());
    return true;
}

/// Takes digits off the end, and returns how many.
std::size_t take_digits(std::string_view& text) {
    const std::size_t size = text.size();
    while (!text.empty() && is_digit(text.back())) text.remove_suffix(1);
    return size - text.size();
}

/// Takes a number off the end. It has a fraction only if there are `fewest` to `most` digits after a point.
std::string_view take_decimal(std::string_view& text, std::size_t fewest, std::size_t most) {
    const std::string_view whole = text;
    const std::size_t digits = take_digits(text);
    if (digits < fewest || digits > most || text.size() < 2 || !is_point(text.back()) ||
        !is_digit(text[text.size() - 2])) {
        text = whole;
        return {};
    }
    text.remove_suffix(1);
    take_digits(text);
    return whole.substr(text.size());
}

/// Reads "64M" or "6664.5K" as bytes.
std::optional<std::int64_t> eat_bytes(std::string_view& text) {
    const auto whole = !text.empty() && is_digit(text[0]) ? eat_integer(text) : std::nullopt;
    std::int64_t tenths = 0;
    if (text.size() > 2 && is_point(text[0]) && is_digit(text[1])) {
        tenths = text[1] - '0';
        text.remove_prefix(2);
    }
    if (!whole || text.empty()) return std::nullopt;
    const int shift = text[0] == 'K' ? 10 : text[0] == 'M' ? 20 : text[0] == 'G' ? 30 : 0;
    if ((shift == 0 && text[0] != 'B') || *whole >> (50 - shift) != 0) return std::nullopt;
    text.remove_prefix(1);
    return (*whole << shift) + (tenths << shift) / 10;
}

std::optional<std::int64_t> take_bytes(std::string_view& text) {
    if (text.empty()) return std::nullopt;
    std::string_view rest = text.substr(0, text.size() - 1);
    if (take_decimal(rest, 1, 1).empty()) take_digits(rest);
    std::string_view word = text.substr(rest.size());
    text = rest;
    return eat_bytes(word);
}

/// Whether the text ends in "16:18:" or the like, so that a number after it is the seconds of a time of day.
bool ends_in_minute(std::string_view text) {
    return take(text, ":") && take_digits(text) == 2 && take(text, ":") && take_digits(text) == 2 &&
           (text.empty() || text.back() == ' ' || text.back() == 'T' || text.back() == '[');
}

/// Whether a tool has set this text apart from the stamp that follows it, as in grep's "gc.log.0:" and "gc.log.0-".
bool is_margin(std::string_view text) {
    if (text.ends_with('-')) return text.find_first_of(" :") == std::string_view::npos;
    return text.empty() || (contains(" \t]:|>\"", text.substr(text.size() - 1)) && !ends_in_minute(text));
}

std::optional<Ns> take_uptime(std::string_view& text, bool& glued) {
    std::string_view rest = text;
    std::string_view number = take(rest, ": ") ? take_decimal(rest, 3, 3) : std::string_view();
    if (number.empty() || (number[0] == '0' && is_digit(number[1]))) return std::nullopt;
    const bool apart = is_margin(rest);
    // These show that it is the end of another number, or of a date.
    if (!apart && (rest.back() == '+' || rest.back() == '-')) return std::nullopt;
    if (rest.size() > 1 && is_point(rest.back()) && is_digit(rest[rest.size() - 2])) return std::nullopt;
    glued = !apart;
    text = rest;
    return eat_decimal(number, 1s);
}

}  // namespace

Stamp stamp_ending(std::string_view text, DateReader& dates) {
    Stamp stamp;
    if (std::string_view rest = text; take(rest, ": ") && take_digits(rest) > 0 && take(rest, "#")) {
        std::string_view number = text.substr(rest.size() + 1);
        if (const auto cycle = eat_integer(number); cycle <= UINT32_MAX) stamp.cycle = cycle;
        text = rest;
    }
    stamp.time.uptime = take_uptime(text, stamp.glued);
    if (take(text, ": ") && text.size() >= date_bytes) dates.read(text.substr(text.size() - date_bytes), stamp.time);
    return stamp;
}

std::optional<Ns> take_seconds(std::string_view& text) {
    std::string_view rest = text;
    std::string_view number = take(rest, " secs") ? take_decimal(rest, 1, 9) : std::string_view();
    if (number.empty() || !take(rest, ", ")) return std::nullopt;
    text = rest;
    return eat_decimal(number, 1s);
}

Occupancy first_change(std::string_view text) {
    for (std::size_t at = text.find('>'); at != std::string_view::npos; at = text.find('>', at + 1)) {
        std::string_view left = text.substr(0, at);
        std::string_view right = text.substr(at + 1);
        if (!take(left, "-")) continue;
        if (take(left, ")") && !(take_bytes(left) && take(left, "("))) continue;
        const auto before = take_bytes(left);
        const auto now = eat_bytes(right);
        if (before && now) return {before, now, eat(right, "(") ? eat_bytes(right) : std::nullopt};
    }
    return {};
}

Occupancy level_ending(std::string_view text) {
    const auto committed = take(text, ")") ? take_bytes(text) : std::nullopt;
    const auto used = committed && take(text, "(") ? take_bytes(text) : std::nullopt;
    return used && !text.ends_with('>') ? Occupancy{used, used, committed} : Occupancy{};
}

CpuTimes cpu_times(std::string_view text) {
    const auto user = eat(text, " user=") ? eat_decimal(text, 1s) : std::nullopt;
    const auto system = eat(text, " sys=") ? eat_decimal(text, 1s) : std::nullopt;
    const auto real = eat(text, ", real=") ? eat_decimal(text, 1s) : std::nullopt;
    return user && system && real && eat(text, " secs") ? CpuTimes{user, system, real} : CpuTimes{};
}

std::optional<WorkerTimes> worker_times(std::string_view text) {
    eat(text, " (ms)");
    if (!eat(text, ":")) return std::nullopt;
    if (text.starts_with(" Min:")) {
        std::string_view mean_text = after(text, "Avg:");
        std::string_view sum_text = after(mean_text, "Sum:");
        const auto mean = eat_decimal(mean_text, 1ms);
        const auto sum = eat_decimal(sum_text, 1ms);
        return mean && sum ? std::optional(WorkerTimes{*mean, *sum}) : std::nullopt;
    }
    Ns sum{};
    std::int64_t workers = 0;
    for (; const auto each = eat_decimal(text, 1ms); ++workers) {
        if ((sum += *each) > 80'000h) return std::nullopt;
    }
    // Anything else after the numbers is another thread's text, whose stamp has been taken for one of them.
    const bool whole = text.empty() || text[0] == ']' || text.starts_with("ms");
    return workers > 0 && whole ? std::optional(WorkerTimes{sum / workers, sum}) : std::nullopt;
}

}  // namespace gctap::hotspot::legacy
