#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>

namespace gctap {

/// Something the user can mend. Its text says what to do, and is printed as it is.
class Error : public std::runtime_error {
public:
    template <class... Arguments>
    explicit Error(fmt::format_string<Arguments...> format, Arguments&&... arguments)
        : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

/// "cannot WHAT: the reason in errno".
inline Error system_failure(const std::string& what) { return Error("cannot {}: {}", what, std::strerror(errno)); }

}  // namespace gctap
