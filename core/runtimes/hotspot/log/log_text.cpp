#include "runtimes/hotspot/log/log_text.h"

#include <algorithm>

#include "system/clock.h"

namespace gctap::hotspot {
namespace {

bool starts_with_digit(std::string_view text) { return !text.empty() && text[0] >= '0' && text[0] <= '9'; }

std::string_view last_word(std::string_view text) { return text.substr(text.rfind(' ') + 1); }

void drop_last_word(std::string_view& text) { text = trimmed(text.substr(0, text.size() - last_word(text).size())); }

}  // namespace

std::optional<std::int64_t> eat_size(std::string_view& text) {
    const auto number = starts_with_digit(text) ? eat_integer(text) : std::nullopt;
    const std::size_t unit = text.empty() ? std::string_view::npos : std::string_view("BKMGT").find(text[0]);
    if (!number || unit == std::string_view::npos || *number >> (56 - 10 * unit) != 0) return std::nullopt;
    text.remove_prefix(1);
    return *number << (10 * unit);
}

std::optional<Ns> eat_decimal(std::string_view& text, Ns unit) {
    while (eat(text, " ")) continue;
    const auto whole = starts_with_digit(text) ? eat_integer(text) : std::nullopt;
    if (!whole || *whole > (std::int64_t{1} << 58) / unit.count()) return std::nullopt;
    Ns value = *whole * unit;
    if (text.size() > 1 && (text[0] == '.' || text[0] == ',') && starts_with_digit(text.substr(1))) {
        for (text.remove_prefix(1); starts_with_digit(text); text.remove_prefix(1))
            value += (text[0] - '0') * (unit /= 10);
    }
    return value;
}

std::optional<Ns> take_duration(std::string_view& text) {
    std::string_view word = last_word(text);
    const auto duration = eat_decimal(word, word.ends_with("ms") ? Ns(1ms) : Ns(1s));
    if (!duration || (word != "ms" && word != "s")) return std::nullopt;
    drop_last_word(text);
    return duration;
}

Occupancy take_occupancy(std::string_view& text) {
    std::string_view word = last_word(text);
    const auto before = eat_size(word);
    word = after(word, "->");
    const auto now = eat_size(word);
    if (!before || !now) return {};
    drop_last_word(text);
    return {before, now, eat(word, "(") ? eat_size(word) : std::nullopt};
}

Phrase::Phrase(std::string_view text) : name(trimmed(text.substr(0, text.find('(')))) {
    std::size_t depth = 0;
    std::size_t opened = 0;
    if (name.size() < text.size()) remarks.reserve(4);
    for (std::size_t at = name.size(); at < text.size(); ++at) {
        if (text[at] == '(' && depth++ == 0) opened = at + 1;
        if (text[at] == ')' && depth > 0 && --depth == 0) remarks.push_back(text.substr(opened, at - opened));
    }
}

bool Phrase::has(std::string_view remark) const {
    return std::any_of(remarks.begin(), remarks.end(), [&](std::string_view each) { return each.starts_with(remark); });
}

}  // namespace gctap::hotspot
