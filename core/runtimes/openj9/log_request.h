// Has OpenJ9 write the log by which `gctap run` traces it.
#pragma once

#include "runtimes/shared/launch.h"

namespace gctap::openj9 {

/// Whether the command's file is in the bin folder of an OpenJ9.
bool is_command(const Launch& launch);

/// Adds the option to the environment, or else a note that says why not.
void ask_for_log(Launch& launch, const std::string& folder);

}  // namespace gctap::openj9
