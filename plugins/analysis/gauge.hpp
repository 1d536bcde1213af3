// Running figures that may be unknown.
#pragma once

#include <algorithm>
#include <gctap/events.hpp>

namespace analysis {

using namespace gctap;

/// Adds to a total that is absent until something has been added.
template <class T>
void accumulate(std::optional<T>& total, std::optional<T> more) {
    if (more) total = total.value_or(T{}) + *more;
}

/// The latest value of a figure, and its highest.
struct Gauge {
    std::optional<std::int64_t> last;
    std::optional<std::int64_t> most;
    std::optional<std::int64_t> limit;

    void set(std::optional<std::int64_t> value, std::optional<std::int64_t> new_limit = {}) {
        if (value) *this = {value, std::max(most, value), new_limit};
    }
};

struct RanOut {
    MemoryKind memory = MemoryKind::unknown;
    Ns time{};
    std::string thread;
    bool fatal = false;
};

}  // namespace analysis
