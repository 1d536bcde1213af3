#include "compare/tuning.h"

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

}  // namespace gctap::compare
