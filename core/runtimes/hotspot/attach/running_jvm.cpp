#include "runtimes/hotspot/attach/running_jvm.h"

#include <algorithm>
#include <csignal>

#include "runtimes/shared/attachment.h"
#include "runtimes/shared/java_command.h"
#include "runtimes/shared/jvmti/title.h"
#include "system/error.h"
#include "system/files.h"
#include "system/foreign_root.h"
#include "system/scan.h"

namespace gctap::hotspot {
namespace {

/// A file as the process names it. Only a regular one that its user may read, as the process chooses the name.
std::string read_its_file(const RunningProcess& target, std::string_view name) {
    const Fd root = target.root();
    const std::string path = target.absolute(name);
    const Attachment::AsItsUser as_user(target);
    return read_file(path_through(open_in_root(root, path)), 4 << 20).value_or("");
}

/// The file of performance counters that it has mapped; empty if there is none.
std::string counters_of(const RunningProcess& target) {
    const std::string_view maps = target.maps;
    const std::size_t at = maps.find("/hsperfdata_");
    if (at == std::string_view::npos) return "";
    std::string_view line = maps.substr(maps.rfind('\n', at) + 1);
    line = eat_until(line, '\n');
    return read_its_file(target, line.substr(line.find('/')));
}

/// A counter's text follows its name.
std::string_view text_of(std::string_view counters, std::string_view name) {
    std::string_view rest = after(counters, std::string(name) + '\0');
    rest.remove_prefix(std::min(rest.find_first_not_of('\0'), rest.size()));
    return eat_until(rest, '\0');
}

/// The last value of a boolean flag, from anywhere that the JVM takes flags from, files of flags too.
std::optional<bool> flag_of(const RunningProcess& target, const std::string& name) {
    std::string flags =
        read_file(target.process.path("environ")).value_or("") + read_file(target.process.path("cmdline")).value_or("");
    flags += " " + read_its_file(target, ".hotspotrc");
    const auto separates = [](char c) {
        return c == '\0' || c == '\n' || c == '\r' || c == '\t' || c == '"' || c == '\'';
    };
    std::optional<bool> value;
    int files_left = 16;
    for (std::size_t at = 0; at < flags.size();) {
        std::size_t end = at;
        while (end < flags.size() && flags[end] != ' ' && flags[end] != '=' && !separates(flags[end])) ++end;
        const std::string_view before = std::string_view(flags).substr(0, at);
        std::string_view word = std::string_view(flags).substr(at, end - at);
        if (word.size() > name.size() && word.ends_with(name)) value = word[word.size() - name.size() - 1] == '+';
        const bool names_file =
            eat(word, "@") || before.ends_with("-XX:VMOptionsFile=") || before.ends_with("-XX:Flags=");
        if (names_file && files_left-- > 0) flags += " " + read_its_file(target, word);
        at = end + 1;
    }
    return value;
}

bool allows_attach(const RunningProcess& target) {
    const std::string counters = counters_of(target);
    const std::string_view capabilities = text_of(counters, "sun.rt.jvmCapabilities");
    return !capabilities.empty() ? capabilities[0] == '1' : flag_of(target, "DisableAttachMechanism") != true;
}

bool has_thread(const Process& process, std::string_view name) {
    const std::vector<std::string> tasks = list_folder(process.path("task"));
    return std::any_of(tasks.begin(), tasks.end(), [&](const std::string& tid) {
        return read_file(process.path("task/" + tid + "/comm")).value_or("").starts_with(name);
    });
}

/// A JVM catches the signal before it can act on it. And a program can have the library, and a handler of its own,
/// though it has never started a JVM.
bool dispatches_signals(const RunningProcess& target) {
    if (has_thread(target.process, "Signal Dispatch")) return true;
    // JDK 8, which has no libjimage, may not name its threads.
    return contains(target.maps, "/libjava.so") && !contains(target.maps, "/libjimage.so") &&
           !has_thread(target.process, "VM Thread");
}

}  // namespace

RunningJvm::RunningJvm(const RunningProcess& running) : RunningProcess(running) {
    if (contains(maps, "/libj9vm")) throw Error("{} is OpenJ9, whose heap dumps gctap does not read", who);
    // Such a JVM would answer the signal with a dump of its threads, in the program's own output.
    if (!allows_attach(*this)) {
        throw Error("{} runs with -XX:+DisableAttachMechanism; start it with `gctap run` instead", who);
    }
    require_running();
    std::string_view caught = status_line("SigCgt");
    caught = caught.substr(caught.size() - std::min<std::size_t>(caught.size(), 4));
    takes_signal = (eat_integer(caught, 16).value_or(0) >> (SIGQUIT - 1) & 1) != 0 && dispatches_signals(*this);
}

void RunningJvm::require_agents() const {
    if (flag_of(*this, "EnableDynamicAgentLoading") == false)
        throw Error("{} runs with -XX:-EnableDynamicAgentLoading; start it with `gctap run` instead", who);
}

std::string RunningJvm::title(const RunningProcess& target) {
    const std::string counters = counters_of(target);
    const std::string_view command = text_of(counters, "sun.rt.javaCommand");
    if (command.empty()) return title_of_java_command(target.arguments());
    return std::string(jvmti::title_of(command, text_of(counters, "java.property.java.class.path")));
}

bool RunningJvm::is_in(std::string_view maps) { return contains(maps, "/libjvm.so") && !contains(maps, "/libj9vm"); }

}  // namespace gctap::hotspot
