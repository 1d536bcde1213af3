#include <unistd.h>

#include "runtimes/hotspot/live/hotspot.h"
#include "runtimes/hotspot/probe/records.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::hotspot {
namespace {

constexpr std::string_view probe_file = "/gctap/probes/hotspot.so";

/// The user's options without the probe of an outer gctap, which would connect to us a second time.
std::string users_options() {
    const char* given = std::getenv("JAVA_TOOL_OPTIONS");
    std::string options = given != nullptr ? given : "";
    const std::size_t end = options.find(probe_file);
    const std::size_t start = options.rfind("-agentpath:", end);
    if (end == std::string::npos || start == std::string::npos) return options;
    const std::size_t quotes = start > 0 && (options[start - 1] == '"' || options[start - 1] == '\'') ? 1 : 0;
    return std::string(trimmed(options.erase(start - quotes, end + probe_file.size() - start + 2 * quotes)));
}

}  // namespace

void inject(Launch& launch, const std::string& probes) {
    // An agent that cannot load stops the JVM.
    const std::string probe = probes + "/hotspot.so";
    if (access(probe.c_str(), R_OK) != 0 || probe.find_first_of("=\"") != std::string::npos) {
        launch.notes.push_back("JVMs are not traced: " + probe + " is missing, or its path holds = or \"");
        return;
    }
    const std::string agent = "-agentpath:" + probe;
    const std::string users = users_options();
    const std::string quoted = probe.find_first_of(" \t\n'") == std::string::npos ? agent : '"' + agent + '"';
    const std::string options = users.empty() ? quoted : users + " " + quoted;

    // A script that is named java may take other arguments, or start several JVMs.
    if (name_of_file(launch.arguments[0]) == "java" && read_file(launch.program, 4) == "\177ELF") {
        launch.arguments.insert(launch.arguments.begin() + 1, agent);
        launch.environment[children_options_variable] = options;
        if (!users.empty() || std::getenv("JAVA_TOOL_OPTIONS") != nullptr)
            launch.environment["JAVA_TOOL_OPTIONS"] = users;
    } else {
        launch.environment["JAVA_TOOL_OPTIONS"] = options;
    }
}

}  // namespace gctap::hotspot
