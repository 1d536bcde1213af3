#include "runtimes/openj9/log_request.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "system/scan.h"

namespace gctap::openj9 {
namespace {

/// A JVM that outlives gctap goes on logging, so its log is bounded by rotation.
constexpr int parts = 5;
constexpr int cycles_per_part = 1000;

bool asks_for_gc_log(std::string_view options) {
    return contains(options, "-verbose:gc") || contains(options, "-Xverbosegclog") || contains(options, "-Xlog");
}

}  // namespace

bool is_command(const Launch& launch) {
    std::error_code ignored;
    const auto home = std::filesystem::canonical(launch.program, ignored).parent_path().parent_path();
    return std::ranges::any_of(std::array{"lib/j9vm", "bin/j9vm", "jre/bin/j9vm"},
                               [&](const char* folder) { return std::filesystem::exists(home / folder, ignored); });
}

void ask_for_log(Launch& launch, const std::string& folder) {
    // OpenJ9 reads the second variable only if the first is not set.
    const char* given = std::getenv("OPENJ9_JAVA_OPTIONS");
    if (given == nullptr) given = std::getenv("IBM_JAVA_OPTIONS");
    std::vector<std::string> options = launch.arguments;
    for (const char* value : {given, static_cast<const char*>(std::getenv("JAVA_TOOL_OPTIONS"))}) {
        if (value != nullptr) options.emplace_back(value);
    }
    if (std::ranges::any_of(options, asks_for_gc_log)) {
        launch.notes.emplace_back(
            "OpenJ9 is not traced, as it can write only one GC log and has been given its own; gctap replay --follow "
            "reads that one");
    } else if (folder.find_first_of(" \t\n\"',%#") != std::string::npos || access(folder.c_str(), W_OK) != 0) {
        launch.notes.push_back("OpenJ9 is not traced, as it cannot be made to log to " + folder + "; set TMPDIR");
    } else {
        launch.environment["OPENJ9_JAVA_OPTIONS"] =
            fmt::format("-Xverbosegclog:{}/%pid,{},{}{}{}", folder, parts, cycles_per_part, given != nullptr ? " " : "",
                        given != nullptr ? given : "");
    }
}

}  // namespace gctap::openj9
