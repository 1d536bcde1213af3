#pragma once

#include "runtimes/shared/launch.h"

namespace gctap {

/// The command as it is.
Launch plain_launch(const std::vector<std::string>& command);

/// The command with every runtime's probe, or only that of the runtime named `only`.
Launch traced_launch(const std::vector<std::string>& command, const std::string& address,
                     const std::string& fallback_address, const std::string& only);

/// Gives this process the command's environment, and returns its argv, which points into `launch`.
std::vector<char*> prepare_exec(const Launch& launch);

}  // namespace gctap
