// Lines of a unified log that have lost their decorators, as they do in a bug report or a chat.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gctap::hotspot {

/// The line without what indenting, quoting or grep has put before its message.
std::string_view without_margin(std::string_view line);

/// Whether this is the whole line of a pause without its "GC(n)", such as "Pause Remark 3M->3M(9M) 1.000ms".
bool is_unnumbered_pause(std::string_view message);

/// Gives such lines the numbers that the JVM would have.
class PauseNumbers {
public:
    /// The result lives until the next call.
    std::string_view numbered(std::string_view pause);

private:
    std::int64_t next_ = 0;
    std::optional<std::int64_t> concurrent_;  ///< the cycle that has a pause still to come
    std::string line_;
};

}  // namespace gctap::hotspot
