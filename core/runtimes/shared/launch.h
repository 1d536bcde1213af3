#pragma once

#include <map>
#include <string>
#include <vector>

namespace gctap {

/// A command about to be started.
struct Launch {
    std::vector<std::string> arguments;
    std::map<std::string, std::string> environment;  ///< what to set, beyond our own
    std::string program;                             ///< the file that arguments[0] names; empty if there is none
    std::vector<std::string> notes;                  ///< for the user: what will not be traced, and why
};

}  // namespace gctap
