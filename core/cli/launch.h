#pragma once

#include "runtimes/shared/launch.h"

namespace gctap {

/// The command as it is.
Launch plain_launch(const std::vector<std::string>& command);

/// The command with every runtime's probe, or only that of the runtime named `only`. If that runtime has no probe, it
/// is asked to write its logs in `log_folder`.
Launch traced_launch(const std::vector<std::string>& command, const std::string& address,
                     const std::string& fallback_address, const std::string& only, const std::string& log_folder);

/// The name of the runtime that the command itself is, if that is one that must be asked for its log; else "".
std::string_view logging_runtime_of(const Launch& launch);

/// Gives this process the command's environment, and returns its argv, which points into `launch`.
std::vector<char*> prepare_exec(const Launch& launch);

}  // namespace gctap
