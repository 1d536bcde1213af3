// How reports name a process, a moment of its time, and an amount.
#pragma once

#include <gctap/reports.hpp>

namespace analysis {

using namespace gctap;

inline std::string joined(std::string_view first, std::string_view between, std::string_view second) {
    return std::string(first).append(first.empty() || second.empty() ? "" : between).append(second);
}

inline std::string bytes_text(std::int64_t bytes) { return size_text(static_cast<double>(bytes)); }

/// "1 pause", "2 pauses"
inline std::string counted(std::int64_t count, std::string_view noun) {
    return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

/// "Shop (java)". A log does not name its program, and goes by the name of its file.
inline std::string title_text(const ProcessStart& process) {
    const std::string title(process.title());
    const std::string command(process.command());
    if (title.empty() || title == command) return printable(command.empty() ? process.file() : command);
    return printable(command.empty() ? title : title + " (" + command + ")");
}

/// "Shop (java), HotSpot 17, G1"
inline std::string program_text(const ProcessStart& process) {
    const std::string runtime = joined(process.runtime(), " ", process.version());
    return joined(title_text(process), ", ", printable(joined(runtime, ", ", process.collector())));
}

/// "Shop (java), HotSpot 17, G1, pid 4242"
inline std::string process_text(const ProcessStart& process) {
    const auto pid = process.pid();
    return joined(program_text(process), ", ", pid ? "pid " + std::to_string(*pid) : "");
}

/// Uptime, and the process's time of day if that is known: "15.252s (16:18:52.031)". Late in a long run, the date too.
inline std::string moment_text(const ProcessStart& process, Ns time) {
    const char* pattern = time < std::chrono::hours(12) ? "%H:%M:%S" : "%Y-%m-%d %H:%M:%S";
    const auto of_day = local_time(process, time, pattern, true);
    return seconds_text(time) + (of_day ? " (" + *of_day + ")" : "");
}

/// For a line that stands alone: "at 15.252s (16:18:52.031), Shop (java), pid 4242".
inline std::string moment_of_process_text(const ProcessStart& process, Ns time) {
    const auto pid = process.pid();
    const std::string who = joined(title_text(process), ", ", pid ? "pid " + std::to_string(*pid) : "");
    return joined("at " + moment_text(process, time), ", ", who);
}

}  // namespace analysis
