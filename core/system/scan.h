// Small steps for reading records and lines of text, which consume from the front of a view.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gctap {

inline bool eat(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

inline std::string_view trimmed(std::string_view text) {
    const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
    while (!text.empty() && blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && blank(text.back())) text.remove_suffix(1);
    return text;
}

/// What comes before the next `separator`, or all that is left. Consumes the separator too.
inline std::string_view eat_until(std::string_view& text, char separator) {
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(part.size() < text.size() ? part.size() + 1 : part.size());
    return part;
}

/// Skips spaces, then reads an integer.
inline std::optional<std::int64_t> eat_integer(std::string_view& text, int base = 10) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    std::int64_t value = 0;
    // Logs are full of short numbers, which cannot overflow, and from_chars takes twice as long over them.
    std::size_t digits = 0;
    for (; base == 10 && digits < text.size() && digits < 18 && text[digits] >= '0' && text[digits] <= '9'; ++digits) {
        value = value * 10 + (text[digits] - '0');
    }
    if (digits > 0 && digits < 18) {
        text.remove_prefix(digits);
        return value;
    }
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (error != std::errc{}) return std::nullopt;
    text.remove_prefix(end - text.data());
    return value;
}

/// What follows the first `label`; empty if there is none.
inline std::string_view after(std::string_view text, std::string_view label) {
    const std::size_t at = text.find(label);
    return at == std::string_view::npos ? std::string_view{} : text.substr(at + label.size());
}

inline std::optional<std::int64_t> integer_after(std::string_view text, std::string_view label, int base = 10) {
    text = after(text, label);
    return eat_integer(text, base);
}

inline std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
}

/// Takes a struct off the front of a record, if that is long enough.
template <class T>
std::optional<T> eat_struct(std::string_view& bytes) {
    if (bytes.size() < sizeof(T)) return std::nullopt;
    T value;
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    bytes.remove_prefix(sizeof value);
    return value;
}

}  // namespace gctap
