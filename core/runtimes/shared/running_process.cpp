#include "runtimes/shared/running_process.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

/// The second of the four, which decides what the process may do.
std::int64_t effective_id(std::string_view ids) {
    eat_until(ids, '\t');
    return eat_integer(ids).value_or(-1);
}

}  // namespace

RunningProcess::RunningProcess(pid_t process_id)
    : process(process_id),
      who(fmt::format("process {} ({})", process_id, process.command())),
      status(read_file(process.path("status")).value_or("")) {
    if (status.empty() || process.gone())
        throw Error("there is no process {}; `gctap attach` lists those that it can trace", process_id);
    if (const auto leader = status_line("Tgid"); leader != std::to_string(process_id)) {
        throw Error("{} is a thread of process {}; give that number", process_id, leader);
    }
    user = static_cast<uid_t>(effective_id(status_line("Uid")));
    group = static_cast<gid_t>(effective_id(status_line("Gid")));
    auto mappings = read_file(process.path("maps"));
    if (!mappings || (geteuid() != 0 && geteuid() != user)) {
        throw Error("no permission to attach to {}, which runs as user {}; run gctap as that user, or as root", who,
                    user);
    }
    maps = std::move(*mappings);
    own_pid = process.own_pid();
}

std::string_view RunningProcess::status_line(const std::string& name) const {
    std::string_view rest = after(status, "\n" + name + ":");
    return trimmed(eat_until(rest, '\n'));
}

void RunningProcess::require_running() const {
    if (status_line("State").starts_with('T')) throw NotReady("{} is stopped; continue it first", who);
}

std::vector<std::string> RunningProcess::arguments() const {
    const std::string line = read_file(process.path("cmdline")).value_or("");
    std::vector<std::string> words;
    for (std::string_view rest = line; !rest.empty();) words.emplace_back(eat_until(rest, '\0'));
    return words;
}

Fd RunningProcess::root() const { return Fd(open(process.path("root").c_str(), O_PATH | O_CLOEXEC)); }

std::string RunningProcess::absolute(std::string_view path) const {
    if (path.starts_with('/')) return std::string(path);
    std::error_code ignored;
    const auto link = [&](const char* name) { return std::filesystem::read_symlink(process.path(name), ignored); };
    // After a chroot, both links begin with the folder that became its root.
    return "/" / link("cwd").lexically_relative(link("root")) / path;
}

std::vector<pid_t> RunningProcess::all(bool (*has_runtime)(std::string_view maps)) {
    std::vector<pid_t> pids;
    for (const Process& each : Process::all()) {
        if (has_runtime(read_file(each.path("maps")).value_or(""))) pids.push_back(each.pid());
    }
    std::sort(pids.begin(), pids.end());
    return pids;
}

}  // namespace gctap
