#include "compare/tuning.h"

#include <algorithm>

#include "system/error.h"
#include "system/scan.h"

namespace gctap::compare {

std::string lines_of(const std::vector<std::string>& flags) {
    std::string lines;
    for (const std::string& flag : flags) lines.append(flag).append("\n");
    return lines;
}

std::vector<std::string> split_flags(std::string_view text) {
    std::vector<std::string> flags(1);
    char quote = 0;
    for (const char c : text) {
        if (quote == 0 && trimmed({&c, 1}).empty()) {
            flags.emplace_back();
        } else if (quote == 0 && (c == '"' || c == '\'')) {
            quote = c;
        } else if (c == quote) {
            quote = 0;
        } else {
            flags.back() += c;
        }
    }
    if (quote != 0) throw Error("a quote is not closed in --try {}", text);
    std::erase(flags, "");
    return flags;
}

Change read_variables(std::string_view text, std::initializer_list<std::string_view> prefixes) {
    Change change;
    bool is_for_runtime = false;
    for (const std::string& word : split_flags(text)) {
        const std::size_t end =
            word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
        if (end == 0 || end == std::string::npos || word[end] != '=' || contains(word, "\n")) return {};
        change.environment[word.substr(0, end)] = word.substr(end + 1);
        is_for_runtime =
            is_for_runtime || std::ranges::any_of(prefixes, [&](auto each) { return word.starts_with(each); });
    }
    return is_for_runtime ? change : Change{};
}

Environment apply_variables(const Change& change, const std::set<std::string>& /*collectors*/) {
    Environment environment = change.environment;
    environment["GCTAP_TRIAL_ENVIRONMENT"] = lines_of(assignments_of(change.environment));
    return environment;
}

std::vector<std::string> assignments_of(const Environment& environment) {
    std::vector<std::string> assignments;
    for (const auto& [name, value] : environment) assignments.emplace_back(name + "=").append(value);
    return assignments;
}

}  // namespace gctap::compare
