// The command `gctap compare`.
#pragma once

#include <string>

namespace gctap::compare {

/// The status of `gctap replay --require-whole` if it has replayed its input, and a part of that was missing.
inline constexpr int input_not_whole = 3;

struct CompareFlags {
    std::string before;
    std::string after;
    std::string from;
    std::string to;
    std::string html;
    std::string format;
    bool fail_on_worse = false;
};

/// Returns the exit status, or throws Error.
int compare_command(const CompareFlags& flags);

}  // namespace gctap::compare
