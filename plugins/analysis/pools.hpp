// The threads of a pool differ only in a number, and reports give them one row.
#pragma once

#include <string>
#include <string_view>

namespace analysis {

/// The name with "*" for its last number: "http-nio-8080-exec-*". A name without a number stays as it is.
inline std::string pool_name(std::string_view thread) {
    constexpr std::string_view digits = "0123456789";
    const std::size_t last = thread.find_last_of(digits);
    if (last == std::string_view::npos) return std::string(thread);
    const std::size_t first = thread.find_last_not_of(digits, last) + 1;
    return std::string(thread.substr(0, first)).append("*").append(thread.substr(last + 1));
}

}  // namespace analysis
