#pragma once

#include "system/scan.h"

namespace gctap {

/// The line without the colours and no-break spaces that a terminal or a web page leaves. It may be kept in `buffer`.
inline std::string_view without_markup(std::string_view line, std::string& buffer) {
    constexpr std::string_view no_break_space = "\xc2\xa0";
    if (!contains(line, "\033[") && !contains(line, no_break_space)) return line;
    buffer.clear();
    while (!line.empty()) {
        if (eat(line, "\033[")) {
            eat_until(line, 'm');
        } else if (eat(line, no_break_space)) {
            buffer += ' ';
        } else {
            buffer += line.front();
            line.remove_prefix(1);
        }
    }
    return buffer;
}

}  // namespace gctap
