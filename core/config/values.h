// Option values as users write them. Each parse throws Error, saying what would be right.
#pragma once

#include <gctap/events.hpp>

#include "loader/manifest.h"

namespace gctap {

bool parse_bool(std::string_view text);
std::int64_t parse_integer(std::string_view text);
/// "1.5s", "500 ms"; "0" needs no unit.
Ns parse_duration(std::string_view text);
/// "20MB", in powers of 1,024.
std::int64_t parse_size(std::string_view text);
/// The one of `choices` that `text` is, in any letter case.
std::string parse_choice(std::string_view text, const std::vector<std::string>& choices);

/// A list is its items with commas between them.
Value parse_value(const OptionSpec& option, std::string_view text);

/// What parse_value() would read back exactly.
std::string value_text(const OptionSpec& option, const Value& value);

/// For people: "duration", "text: a|b".
std::string type_text(const OptionSpec& option);

}  // namespace gctap
