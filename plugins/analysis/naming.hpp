// How reports name a process.
#pragma once

#include <gctap/text.hpp>

namespace analysis {

using namespace gctap;

inline std::string joined(std::string_view first, std::string_view between, std::string_view second) {
    return std::string(first).append(first.empty() || second.empty() ? "" : between).append(second);
}

/// "java, HotSpot 17, G1"
inline std::string program_text(const ProcessStart& process) {
    const std::string runtime = joined(process.runtime(), " ", process.version());
    return printable(joined(joined(process.command(), ", ", runtime), ", ", process.collector()));
}

/// "java, HotSpot 17, G1, pid 4242"
inline std::string process_text(const ProcessStart& process) {
    const auto pid = process.pid();
    return joined(program_text(process), ", ", pid ? "pid " + std::to_string(*pid) : "");
}

}  // namespace analysis
