// OpenJ9 has no probe. Under `gctap run`, each JVM writes its verbose GC log to a folder of gctap's.
#pragma once

#include "bus/bus.h"
#include "output/console.h"

namespace gctap::openj9 {

/// Plays the logs in a folder as they grow, and removes what it has read. The parts of a log are PID.001, PID.002 and
/// so on. It is abstract because the command reaches it through a module.
class LogFolder {
public:
    /// Ends the processes that are left, and removes the folder.
    virtual ~LogFolder() = default;

    /// Plays the pauses that have ended since the last call. It never waits.
    virtual void poll() = 0;

    /// Whether no JVM that has written a log still runs.
    virtual bool idle() const = 0;
    /// How many JVMs have written a log.
    virtual std::int64_t traced() const = 0;
};

/// Makes the folder. Throws Error if it cannot.
std::unique_ptr<LogFolder> make_log_folder(const std::string& path, Bus& bus, Console& console);

}  // namespace gctap::openj9
