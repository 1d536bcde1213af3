// OpenJ9 has no probe. Under `gctap run`, each JVM writes its verbose GC log to a folder of gctap's.
#pragma once

#include "bus/bus.h"
#include "output/console.h"
#include "runtimes/shared/log_folder.h"

namespace gctap::openj9 {

/// Makes the folder. Throws Error if it cannot. The parts of a log are PID.001, PID.002 and so on.
std::unique_ptr<LogFolder> make_log_folder(const std::string& path, Bus& bus, Console& console);

}  // namespace gctap::openj9
