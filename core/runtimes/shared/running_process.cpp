#include "runtimes/shared/running_process.h"

#include <unistd.h>

#include <algorithm>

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
    std::string_view pids = status_line("NSpid");
    pids = pids.substr(pids.rfind('\t') + 1);
    own_pid = eat_integer(pids).value_or(process_id);
}

std::string_view RunningProcess::status_line(const std::string& name) const {
    std::string_view rest = after(status, "\n" + name + ":");
    return trimmed(eat_until(rest, '\n'));
}

void RunningProcess::require_running() const {
    if (status_line("State").starts_with('T')) throw Error("{} is stopped; continue it first", who);
}

std::vector<pid_t> RunningProcess::all(bool (*has_runtime)(std::string_view maps)) {
    std::vector<pid_t> pids;
    for (const std::string& name : list_folder("/proc")) {
        std::string_view digits = name;
        const auto pid = eat_integer(digits);
        if (pid && has_runtime(read_file("/proc/" + name + "/maps").value_or(""))) {
            pids.push_back(static_cast<pid_t>(*pid));
        }
    }
    std::sort(pids.begin(), pids.end());
    return pids;
}

}  // namespace gctap
