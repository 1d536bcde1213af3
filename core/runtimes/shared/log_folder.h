#pragma once

#include <cstdint>

namespace gctap {

/// Plays the logs that a runtime without a probe writes under `gctap run` as they grow, and removes what it has read.
class LogFolder {
public:
    /// Ends the processes that are left, and removes the folder.
    virtual ~LogFolder() = default;

    /// Plays the pauses that have ended since the last call. It never waits.
    virtual void poll() = 0;

    /// Whether no process that has written a log still runs.
    virtual bool idle() const = 0;
    /// How many processes have written a log.
    virtual std::int64_t traced() const = 0;
};

}  // namespace gctap
