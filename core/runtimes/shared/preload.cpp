#include "runtimes/shared/preload.h"

#include <fmt/core.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "system/scan.h"

namespace gctap {
namespace {

/// The value that the command will find in its environment; empty if there is none.
std::string variable_of(const Launch& launch, const std::string& name) {
    if (const auto set = launch.environment.find(name); set != launch.environment.end()) return set->second;
    const char* inherited = std::getenv(name.c_str());
    return inherited != nullptr ? inherited : "";
}

bool loader_can_spell(std::string_view path) {
    return path.starts_with('/') && path.find_first_of(" :$") == std::string_view::npos;
}

/// LD_PRELOAD has no quoting, so such a folder is reached through a link. The link stays, as programs that outlive
/// the run still name it. Empty if none can be made.
std::string spellable_folder(const Launch& launch, const std::string& folder) {
    if (loader_can_spell(folder)) return folder;
    std::string cache = variable_of(launch, "XDG_CACHE_HOME");
    if (cache.empty() && !variable_of(launch, "HOME").empty()) cache = variable_of(launch, "HOME") + "/.cache";
    if (!loader_can_spell(cache)) return "";
    std::string link = fmt::format("{}/gctap/{:x}", cache, std::hash<std::string>{}(folder));
    std::error_code ignored;
    std::filesystem::create_directories(link, ignored);
    link += "/probes";
    std::filesystem::create_directory_symlink(folder, link, ignored);
    return std::filesystem::equivalent(folder, link, ignored) ? link : "";
}

}  // namespace

void inject_preload(Launch& launch, const std::string& probes) {
    const auto give_up = [&](const std::string& why) {
        const std::string note = "JVMs, Node, CPython, Ruby and Boehm programs are not traced: " + why;
        if (std::count(launch.notes.begin(), launch.notes.end(), note) == 0) launch.notes.push_back(note);
    };
    if (access((probes + "/preload.so").c_str(), R_OK) != 0) return give_up("cannot read " + probes + "/preload.so");
    const std::string folder = spellable_folder(launch, probes);
    if (folder.empty()) return give_up("LD_PRELOAD cannot name " + probes + "; move gctap to a plainer path");

    // musl does not complete the name, and finds a library of its own under the name as it is written.
    const auto* platform = reinterpret_cast<const char*>(getauxval(AT_PLATFORM));
    const bool by_platform =
        platform != nullptr && access(fmt::format("{}/preload-{}.so", probes, platform).c_str(), R_OK) == 0;
    const std::string name = by_platform ? "/preload-${PLATFORM}.so" : "/preload.so";

    // Under another gctap run, this library takes the place of that one's.
    std::string given = variable_of(launch, "LD_PRELOAD");
    std::replace(given.begin(), given.end(), ' ', ':');
    std::string libraries;
    for (std::string_view rest = given; !rest.empty();) {
        const std::string_view library = eat_until(rest, ':');
        if (!library.empty() && !library.ends_with("/probes" + name)) libraries.append(library).append(":");
    }
    launch.environment["LD_PRELOAD"] = libraries + folder + name;

    const std::string any_order = "verify_asan_link_order=0";
    const std::string options = variable_of(launch, "ASAN_OPTIONS");
    if (!contains(options, any_order)) {
        launch.environment["ASAN_OPTIONS"] = options.empty() ? any_order : any_order + ":" + options;
    }
}

}  // namespace gctap
