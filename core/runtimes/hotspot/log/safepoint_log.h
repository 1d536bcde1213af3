#pragma once

#include <map>

#include "runtimes/hotspot/log/log_text.h"

namespace gctap::hotspot {

/// Reads the lines of the tags `safepoint` (at info, or trace for who was waited for) and `vmthread` (at debug, for
/// who asked).
class SafepointLog {
public:
    /// Whether the line was one of these. `finished` is set by the line that ends a safepoint.
    bool read(const LogLine& line, std::optional<Safepoint>& finished);

private:
    std::optional<Safepoint> finish(const LogLine& line, std::string_view text);
    std::optional<Safepoint> finish_as_before_13(const LogLine& line, std::string_view text);
    void add_threads(Stopping& stopping);

    std::string entered_;                 ///< the operation, which those JDKs log on a line of its own
    std::optional<Ns> application_time_;  ///< likewise, the time since the last safepoint
    std::map<std::string, std::int64_t, std::less<>> requesters_;  ///< by operation
    std::optional<std::int64_t> requester_;
    std::optional<Ns> began_;  ///< set while the trace lines of a safepoint come
    std::optional<std::int64_t> threads_;
    std::map<std::int64_t, Ns> last_seen_running_;
    std::optional<std::int64_t> last_tid_;
};

}  // namespace gctap::hotspot
