// Has OpenJ9 write the log by which `gctap run` traces it. That takes an option, which can change what a JVM does, so
// it is given only where the user has asked for it, or where the JVM's whole command line can be seen.
#pragma once

#include "live/runtime.h"

namespace gctap {

/// The value of --only that asks for this.
constexpr std::string_view openj9_name = "openj9";

/// Whether the command's file is in the bin folder of an OpenJ9.
bool is_openj9(const Launch& launch);

/// Where the logs of the run that has this socket file go.
inline std::string openj9_folder(const std::string& socket_file) { return socket_file + ".logs"; }

/// Adds the option to the environment, or else a note that says why not.
void ask_openj9_for_log(Launch& launch, const std::string& folder);

}  // namespace gctap
