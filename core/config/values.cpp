#include "config/values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <gctap/text.hpp>

#include "system/error.h"
#include "system/scan.h"
#include "system/suggest.h"

namespace gctap {
namespace {

struct Unit {
    std::string_view name;
    double factor;
};
constexpr double kilo = 1024;
constexpr Unit time_units[] = {{"ns", 1},   {"us", 1e3},   {"µs", 1e3},   {"ms", 1e6},   {"s", 1e9},
                               {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
constexpr Unit size_units[] = {{"", 1},       {"b", 1},       {"k", kilo},    {"kb", kilo},
                               {"kib", kilo}, {"m", 0x1p20},  {"mb", 0x1p20}, {"mib", 0x1p20},
                               {"g", 0x1p30}, {"gb", 0x1p30}, {"gib", 0x1p30}};

/// Reads a finite number from the front.
std::optional<double> eat_real(std::string_view& text) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || !std::isfinite(value)) return std::nullopt;
    text = trimmed(text.substr(end - text.data()));
    return value;
}

std::optional<std::int64_t> quantity(std::string_view text, std::span<const Unit> units) {
    text = trimmed(text);
    const auto number = eat_real(text);
    if (!number || *number < 0) return std::nullopt;
    if (*number == 0 && text.empty()) return 0;
    for (const Unit& unit : units) {
        if (unit.name == lower_case(text) && *number * unit.factor < 0x1p59) return std::llround(*number * unit.factor);
    }
    return std::nullopt;
}

double parse_real(std::string_view text) {
    std::string_view rest = trimmed(text);
    const auto value = eat_real(rest);
    if (!value || !rest.empty()) throw Error("\"{}\" is not a number; write it like 2.5", text);
    return *value;
}

std::vector<std::int64_t> parse_durations(std::string_view text) {
    text = trimmed(text);
    if (text.ends_with(']') && eat(text, "[")) text.remove_suffix(1);
    std::vector<std::int64_t> all;
    while (!text.empty()) {
        all.push_back(parse_duration(eat_until(text, ',')).count());
        if (all.back() == 0) throw Error("each duration in the list must be more than 0");
    }
    return all;
}

void check_bounds(const OptionSpec& option, double value) {
    if (!option.bounds || (value >= option.bounds->first && value <= option.bounds->second)) return;
    const auto text = [&](double bound) {
        const std::int64_t whole = std::llround(std::clamp(bound, -0x1p62, 0x1p62));
        return value_text(option, {whole, bound, "", {whole}});
    };
    throw Error("it must be from {} to {}", text(option.bounds->first), text(option.bounds->second));
}

}  // namespace

bool parse_bool(std::string_view text) {
    const std::string word = lower_case(trimmed(text));
    if (word == "true" || word == "yes" || word == "on") return true;
    if (word == "false" || word == "no" || word == "off") return false;
    throw Error("\"{}\" is neither true nor false; write one of those", text);
}

std::int64_t parse_integer(std::string_view text) {
    std::string_view rest = trimmed(text);
    const auto value = eat_integer(rest);
    if (!value || !rest.empty()) throw Error("\"{}\" is not a whole number; write it like 10", text);
    return *value;
}

Ns parse_duration(std::string_view text) {
    if (const auto count = quantity(text, time_units)) return Ns(*count);
    throw Error("\"{}\" is not a duration; write a number and a unit, like 500ms, 5s or 10min", trimmed(text));
}

std::int64_t parse_size(std::string_view text) {
    if (const auto count = quantity(text, size_units)) return *count;
    throw Error("\"{}\" is not a size; write it like 512KB or 20MB", text);
}

std::string parse_choice(std::string_view text, const std::vector<std::string>& choices) {
    for (const std::string& choice : choices) {
        if (lower_case(choice) == lower_case(trimmed(text))) return choice;
    }
    throw Error("\"{}\" is not a choice here; {}", text, suggest(text, choices));
}

Value parse_value(const OptionSpec& option, std::string_view text) {
    Value value;
    switch (option.type) {
        case GCTAP_OPTION_BOOL: value.number = parse_bool(text) ? 1 : 0; return value;
        case GCTAP_OPTION_TEXT:
            value.text = option.choices.empty() ? std::string(text) : parse_choice(text, option.choices);
            return value;
        case GCTAP_OPTION_DURATIONS:
            value.numbers = parse_durations(text);
            for (const std::int64_t number : value.numbers) check_bounds(option, static_cast<double>(number));
            return value;
        case GCTAP_OPTION_REAL:
            if (text.ends_with('%') && contains(option.name + option.help, "percent")) text.remove_suffix(1);
            value.real = parse_real(text);
            break;
        case GCTAP_OPTION_DURATION: value.number = parse_duration(text).count(); break;
        case GCTAP_OPTION_SIZE: value.number = parse_size(text); break;
        default: value.number = parse_integer(text);
    }
    check_bounds(option, option.type == GCTAP_OPTION_REAL ? value.real : static_cast<double>(value.number));
    return value;
}

std::string value_text(const OptionSpec& option, const Value& value) {
    switch (option.type) {
        case GCTAP_OPTION_BOOL: return value.number != 0 ? "true" : "false";
        case GCTAP_OPTION_REAL: return fmt::format("{}", value.real);
        case GCTAP_OPTION_DURATION: return duration_text(Ns(value.number));
        case GCTAP_OPTION_TEXT: return value.text;
        case GCTAP_OPTION_SIZE:
            if (value.number % (1 << 20) == 0) return fmt::format("{}MB", value.number >> 20);
            return value.number % 1024 == 0 ? fmt::format("{}KB", value.number >> 10)
                                            : fmt::format("{}B", value.number);
        case GCTAP_OPTION_DURATIONS: {
            std::vector<std::string> items;
            for (const std::int64_t number : value.numbers) items.push_back(duration_text(Ns(number)));
            return fmt::format("[{}]", fmt::join(items, ", "));
        }
        default: return std::to_string(value.number);
    }
}

std::string type_text(const OptionSpec& option) {
    if (!option.choices.empty()) return fmt::format("{}", fmt::join(option.choices, "|"));
    constexpr const char* names[] = {"", "boolean", "integer", "number", "duration", "size", "text", "durations"};
    return names[option.type];
}

}  // namespace gctap
