#pragma once

#include <gctap/events.hpp>

namespace gctap {

/// One process's running totals, for `gctap top`. What its source cannot give is absent.
struct ProcessStatus {
    std::int64_t pid = 0;
    std::string title;
    std::string runtime;
    std::string collector;
    Ns watched{};  ///< the time that the totals cover
    std::optional<std::int64_t> heap_used_bytes;
    std::optional<std::int64_t> heap_committed_bytes;
    std::optional<std::int64_t> young_used_bytes;
    std::optional<std::int64_t> old_used_bytes;
    std::optional<std::int64_t> allocated_bytes;  ///< since some moment, so that only its change means anything
    std::optional<std::int64_t> pauses;
    std::optional<Ns> stopped;
    std::optional<std::int64_t> resident_bytes;  ///< `top` reads these three itself
    std::optional<std::int64_t> peak_resident_bytes;
    std::optional<std::int64_t> memory_limit_bytes;
    bool traced = false;
    std::string problem;  ///< why it has no figures
};

}  // namespace gctap
