#include "runtimes/hotspot/attach/running_jvm.h"

#include <algorithm>
#include <csignal>

#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::hotspot {
namespace {

/// A file as the process names it. Only a regular one, as the process chooses the name.
std::string read_its_file(const Process& process, std::string_view name) {
    const std::string path = process.path((name.starts_with('/') ? "root" : "cwd/") + std::string(name));
    return is_regular_file(path) ? read_file(path, 4 << 20).value_or("") : "";
}

/// What the JVM itself says, in the file of performance counters that it has mapped.
std::optional<bool> counters_allow_attach(const Process& process, std::string_view maps) {
    const std::size_t at = maps.find("/hsperfdata_");
    if (at == std::string_view::npos) return std::nullopt;
    std::string_view line = maps.substr(maps.rfind('\n', at) + 1);
    line = eat_until(line, '\n');
    const std::string counters = read_its_file(process, line.substr(line.find('/')));
    const std::string_view value = after(counters, "sun.rt.jvmCapabilities");
    const std::size_t first = value.find_first_not_of('\0');
    return first < value.size() ? std::optional(value[first] == '1') : std::nullopt;
}

/// Whether the flag is anywhere that the JVM takes flags from, files of flags too.
bool flags_disable_attach(const Process& process) {
    std::string flags =
        read_file(process.path("environ")).value_or("") + read_file(process.path("cmdline")).value_or("");
    flags += " " + read_its_file(process, ".hotspotrc");
    const auto separates = [](char c) {
        return c == '\0' || c == '\n' || c == '\r' || c == '\t' || c == '"' || c == '\'';
    };
    int files_left = 16;
    for (std::size_t at = 0; at < flags.size();) {
        std::size_t end = at;
        while (end < flags.size() && flags[end] != ' ' && flags[end] != '=' && !separates(flags[end])) ++end;
        const std::string_view before = std::string_view(flags).substr(0, at);
        std::string_view word = std::string_view(flags).substr(at, end - at);
        if (word.ends_with("+DisableAttachMechanism")) return true;
        const bool names_file =
            eat(word, "@") || before.ends_with("-XX:VMOptionsFile=") || before.ends_with("-XX:Flags=");
        if (names_file && files_left-- > 0) flags += " " + read_its_file(process, word);
        at = end + 1;
    }
    return false;
}

bool has_signal_thread(const Process& process) {
    const std::vector<std::string> tasks = list_folder(process.path("task"));
    return std::any_of(tasks.begin(), tasks.end(), [&](const std::string& tid) {
        return read_file(process.path("task/" + tid + "/comm")).value_or("").starts_with("Signal");
    });
}

}  // namespace

RunningJvm::RunningJvm(const RunningProcess& running) : RunningProcess(running) {
    if (contains(maps, "/libj9vm")) throw Error("{} is OpenJ9; run it with -verbose:gc, and replay that log", who);
    // Such a JVM would answer the signal with a dump of its threads, in the program's own output.
    if (!counters_allow_attach(process, maps).value_or(!flags_disable_attach(process))) {
        throw Error("{} runs with -XX:+DisableAttachMechanism; start it with `gctap run` instead", who);
    }
    require_running();
    std::string_view caught = status_line("SigCgt");
    caught = caught.substr(caught.size() - std::min<std::size_t>(caught.size(), 4));
    // Later JDKs catch the signal before they can act on it. JDK 8, which has no libjimage, may not name its threads.
    const bool acts_on_it = !contains(maps, "/libjimage.so") || has_signal_thread(process);
    takes_signal = (eat_integer(caught, 16).value_or(0) >> (SIGQUIT - 1) & 1) != 0 && acts_on_it;
}

bool RunningJvm::is_in(std::string_view maps) { return contains(maps, "/libjvm.so"); }

}  // namespace gctap::hotspot
