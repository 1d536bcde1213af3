// Figures, times and users' text, written the same way by every plugin, whatever the locale.
#pragma once

#include <array>
#include <charconv>
#include <ctime>

#include "escape.h"
#include "events.hpp"

namespace gctap {

inline void append_escaped(std::string& out, int style, std::string_view text) {
    const std::size_t start = out.size();
    out.resize(start + GCTAP_ESCAPE_GROWTH * text.size() + 1);
    out.resize(start + gctap_escape(style, text.data(), text.size(), out.data() + start));
}

/// Text that is safe on a terminal, and stays on one line.
inline std::string printable(std::string_view text) {
    std::string out;
    append_escaped(out, GCTAP_FOR_TERMINAL, text);
    return out;
}

/// Text that is safe in XML or HTML, inside an attribute or an element.
inline std::string xml_text(std::string_view text) {
    std::string out;
    append_escaped(out, GCTAP_FOR_XML, text);
    return out;
}

inline std::string fixed(double value, int decimals) {
    std::array<char, 400> digits;
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, decimals).ptr};
}

inline double in_ms(Ns duration) { return std::chrono::duration<double, std::milli>(duration).count(); }
inline double in_seconds(Ns duration) { return std::chrono::duration<double>(duration).count(); }

/// Milliseconds with three decimals and no unit: "12.345".
inline std::string ms(Ns duration) { return fixed(in_ms(duration), 3); }

/// A duration as a user writes it in a config, exactly: "500ms", "1s".
inline std::string duration_text(Ns duration) {
    constexpr std::array<std::pair<std::int64_t, const char*>, 5> units{
        {{3'600'000'000'000, "h"}, {60'000'000'000, "min"}, {1'000'000'000, "s"}, {1'000'000, "ms"}, {1'000, "us"}}};
    if (duration == Ns{}) return "0s";
    for (const auto& [length, unit] : units) {
        if (duration.count() % length == 0) return std::to_string(duration.count() / length) + unit;
    }
    return std::to_string(duration.count()) + "ns";
}

/// A size for people to read, in powers of 1,024: "12.3 MB".
inline std::string size_text(double bytes) {
    constexpr std::array units{" B", " KB", " MB", " GB", " TB", " PB"};
    std::size_t unit = 0;
    for (; unit + 1 < units.size() && (bytes >= 1024 || bytes <= -1024); ++unit) bytes /= 1024;
    return fixed(bytes, unit == 0 ? 0 : 1) + units[unit];
}

/// A time since 1970, by strftime's `pattern`, then ".mmm" if `with_ms`.
inline std::string date_text(Ns since_1970, const char* pattern, bool with_ms) {
    const auto whole = std::chrono::floor<std::chrono::seconds>(since_1970);
    const std::time_t seconds = whole.count();
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    std::array<char, 128> text;
    std::string out(text.data(), std::strftime(text.data(), text.size(), pattern, &parts));
    if (with_ms) out += "." + std::to_string(1000 + (since_1970 - whole) / std::chrono::milliseconds(1)).substr(1);
    return out;
}

/// A moment of a process in RFC 3339, if its wall clock is known.
inline std::optional<std::string> utc_time(const ProcessStart& process, Ns time) {
    const auto began = process.wall_clock();
    if (!began) return std::nullopt;
    return date_text(*began + time, "%Y-%m-%dT%H:%M:%S", true) + "Z";
}

/// The same in the process's local time, by strftime's `pattern`.
inline std::optional<std::string> local_time(const ProcessStart& process, Ns time, const char* pattern,
                                             bool with_ms = false) {
    const auto began = process.wall_clock();
    if (!began) return std::nullopt;
    return date_text(*began + time + std::chrono::seconds(process.utc_offset_s().value_or(0)), pattern, with_ms);
}

}  // namespace gctap
