#include "cli/launch.h"

#include <gctap/source.h>
#include <sys/prctl.h>

#include "cli/runtimes.h"
#include "ring/handover.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

std::string find_program(const std::string& name) {
    if (contains(name, "/")) return name;
    const char* path = std::getenv("PATH");
    for (std::string_view folders = path != nullptr ? path : "/bin:/usr/bin"; !folders.empty();) {
        std::string candidate = resolve(std::string(eat_until(folders, ':')), "./" + name);
        if (access(candidate.c_str(), X_OK) == 0) return candidate;
    }
    return "";
}

}  // namespace

Launch plain_launch(const std::vector<std::string>& command) { return {command, {}, find_program(command[0]), {}}; }

Launch traced_launch(const std::vector<std::string>& command, const std::string& address,
                     const std::string& fallback_address, const std::string& only) {
    Launch launch = plain_launch(command);
    launch.environment[GCTAP_ADDRESS_VARIABLE] = address;
    launch.environment[PROBE_FALLBACK_VARIABLE] = fallback_address;
    const std::string status = prctl(PR_GET_SECCOMP) > 0 ? read_file("/proc/self/status").value_or("") : "";
    if (const auto filters = integer_after(status, "Seccomp_filters:\t"))
        launch.environment[PROBE_FILTERS_VARIABLE] = std::to_string(*filters);
    // One preloaded library serves several runtimes, and an outer gctap run may have left its probes and its choice.
    if (!only.empty() || std::getenv("GCTAP_ONLY") != nullptr) launch.environment["GCTAP_ONLY"] = only;
    const std::string probes = Installation::find().probes;
    for (const Runtime& runtime : runtimes()) {
        if (runtime.inject != nullptr && (only.empty() || only == runtime.name)) runtime.inject(launch, probes);
    }
    return launch;
}

std::vector<char*> prepare_exec(const Launch& launch) {
    for (const auto& [name, value] : launch.environment) setenv(name.c_str(), value.c_str(), 1);
    std::vector<char*> arguments;
    arguments.reserve(launch.arguments.size() + 1);
    for (const std::string& argument : launch.arguments) arguments.push_back(const_cast<char*>(argument.c_str()));
    arguments.push_back(nullptr);
    return arguments;
}

}  // namespace gctap
