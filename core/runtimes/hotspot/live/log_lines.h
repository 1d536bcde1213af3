#pragma once

#include <array>
#include <functional>
#include <utility>

#include "runtimes/hotspot/log/log_text.h"

namespace gctap::hotspot {

/// The lines of the probe's private log that have come through the ring, and have not been read yet.
class LogLines {
public:
    void add(std::string_view lines);

    /// Visits the lines in the JVM's order, up to the first that was written at `time` or later.
    void visit_until(Ns time, const std::function<void(const LogLine&)>& visitor);

    /// How many lines the JVM, or we, have thrown away since the last call.
    std::int64_t take_lost() { return std::exchange(lost_, 0); }

private:
    bool is_repeat(Ns time, std::string_view message);

    std::string text_;
    std::int64_t lost_ = 0;
    /// The time and the hash of the message, for each of the last few lines.
    std::array<std::pair<Ns, std::size_t>, 16> recent_{};
    std::size_t lines_read_ = 0;
};

}  // namespace gctap::hotspot
