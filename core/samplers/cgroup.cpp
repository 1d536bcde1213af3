#include "samplers/cgroup.h"

#include <unistd.h>

#include "samplers/process.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

bool lists(std::string_view list, char separator, std::string_view wanted) {
    while (!list.empty()) {
        if (eat_until(list, separator) == wanted) return true;
    }
    return false;
}

/// The kernel writes a cgroup's path from the root of the reader's cgroup namespace: some steps up, and then names.
struct GroupPath {
    explicit GroupPath(std::string_view path) : names(path) {
        for (; names == "/.." || names.starts_with("/../"); names.remove_prefix(3)) ++steps_up;
        if (names == "/") names = {};
    }

    int steps_up = 0;
    std::string_view names;
};

/// The folder `names` that holds the process, under `folder` and `unnamed` further levels; empty if there is none.
// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as the namespace's root lies.
std::string search(pid_t pid, const std::string& folder, int unnamed, std::string_view names) {
    if (unnamed == 0) {
        const std::string group = folder + std::string(names);
        return lists(read_file(group + "/cgroup.procs").value_or(""), '\n', std::to_string(pid)) ? group : "";
    }
    for (const std::string& name : list_folder(folder)) {
        std::string found = search(pid, resolve(folder, name), unnamed - 1, names);
        if (!found.empty()) return found;
    }
    return "";
}

/// The folder of `group` in a mount of `root`; empty if the mount does not hold it.
std::string folder_in(pid_t pid, const std::string& mount_point, const GroupPath& root, GroupPath group) {
    if (root.steps_up > group.steps_up && root.names.empty()) {
        return search(pid, mount_point, root.steps_up - group.steps_up, group.names);
    }
    const bool inside = root.steps_up == group.steps_up && eat(group.names, root.names) &&
                        (group.names.empty() || group.names.starts_with('/'));
    return inside ? mount_point + std::string(group.names) : "";
}

}  // namespace

Cgroup Cgroup::of(pid_t pid, std::string_view controller) {
    const std::string process = "/proc/" + std::to_string(pid);
    const std::string cgroups = read_file(process + "/cgroup").value_or("");
    Cgroup ours = find(pid, controller, cgroups, read_file("/proc/self/mountinfo").value_or(""));
    // In a user namespace of its own, any process can mount what it likes where its cgroup seems to be.
    if (!ours.folders.empty() || (geteuid() == 0 && !Process(pid).shares_our_namespace("user"))) return ours;
    return find(pid, controller, cgroups, read_file(process + "/mountinfo").value_or(""), process + "/root");
}

Cgroup Cgroup::find(pid_t pid, std::string_view controller, std::string_view cgroups, std::string_view mounts,
                    const std::string& root_folder) {
    std::optional<std::string_view> v1;
    std::optional<std::string_view> v2;
    while (!cgroups.empty()) {
        std::string_view line = eat_until(cgroups, '\n');
        eat_until(line, ':');
        const std::string_view controllers = eat_until(line, ':');
        if (controllers.empty()) v2 = line;
        if (lists(controllers, ',', controller)) v1 = line;
    }
    Cgroup found;
    if (!v1 && !v2) return found;
    const GroupPath group(v1 ? *v1 : *v2);
    while (!mounts.empty() && found.folders.empty()) {
        std::string_view line = eat_until(mounts, '\n');
        const std::string_view type = after(line, " - ");
        const bool wanted = v1 ? type.starts_with("cgroup ") && lists(type.substr(type.rfind(' ') + 1), ',', controller)
                               : type.starts_with("cgroup2 ");
        if (!wanted) continue;
        for (int skipped = 0; skipped < 3; ++skipped) eat_until(line, ' ');
        const GroupPath root(eat_until(line, ' '));
        const std::string mount_point = root_folder + std::string(eat_until(line, ' '));
        std::string folder = folder_in(pid, mount_point, root, group);
        // A mount stays listed after another has been put over it.
        if (folder.empty() || access(folder.c_str(), F_OK) != 0) continue;
        for (; folder.size() >= mount_point.size(); folder.resize(folder.rfind('/'))) found.folders.push_back(folder);
    }
    found.hidden = found.folders.empty() && group.steps_up > 0;
    return found;
}

}  // namespace gctap
