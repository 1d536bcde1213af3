#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace gctap {

/// What a plugin's own process tells gctap. It lies in memory that they share, so it is current even after a crash.
/// The plugin can write over it, so gctap takes no index or length from it unchecked.
struct WorkerStatus {
    enum class Stage : std::uint32_t { loading, loaded, running, refused, gave_up, finished };

    std::atomic<Stage> stage;
    std::atomic<std::uint64_t> frames_begun;
    std::atomic<std::uint64_t> frames_done;
    /// Odd while gctap's code waits on an output, which is no fault of the plugin's.
    std::atomic<std::uint64_t> output_steps;
    std::atomic<std::int64_t> busy_ns;
    std::atomic<std::int64_t> events_dropped;
    std::atomic<std::int64_t> records_dropped;
    std::atomic<std::uint32_t> failed_run;
    std::atomic<std::uint32_t> failed_write;

    /// The plugin's demand, from `loaded` on.
    std::uint64_t hooks;
    std::uint64_t details;
    std::array<std::int64_t, 64> periods_ns;
    std::uint32_t requires_tracing;

    /// Why it was refused, or gave up.
    std::array<char, 2048> reason;

    /// gctap sets this to keep the plugin's log off the terminal.
    std::uint32_t quiet;
};

}  // namespace gctap
