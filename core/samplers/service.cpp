#include "samplers/service.h"

#include <utility>

#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

/// The container that a cgroup of this name holds; empty if it holds none.
std::string_view container_named(std::string_view parent, std::string_view name) {
    const auto without = [&](std::string_view suffix) {
        return name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : name;
    };
    if (parent == "lxc" || eat(name, "lxc.payload.")) return name;
    if (eat(name, "systemd-nspawn@")) return without(".service");
    if (name.ends_with(".scope") && eat(name, "machine-")) return without(".scope");
    // Podman and CRI-O keep a monitor beside each container, under the same id.
    if (contains(name, "conmon-")) return {};
    // The other engines write ID, ENGINE-ID.scope or SLICE:ENGINE:ID.
    constexpr std::size_t id_length = 64;
    name = without(".scope");
    const std::string_view id = name.substr(name.find_last_of("-:") + 1);
    return id.size() == id_length && id.find_first_not_of("0123456789abcdef") == std::string_view::npos ? id : "";
}

}  // namespace

std::vector<std::string> cgroup_paths(std::string_view cgroups) {
    std::vector<std::string> paths;
    while (!cgroups.empty()) paths.emplace_back(after(after(eat_until(cgroups, '\n'), ":"), ":"));
    return paths;
}

Service Service::of(const Process& process) { return in(read_file(process.path("cgroup")).value_or("")); }

// The innermost name counts. In version 1, a controller's path can end above the unit, so the deepest path does.
Service Service::in(std::string_view cgroups) {
    Service found;
    int depth_of_unit = 0;
    for (const std::string& path : cgroup_paths(cgroups)) {
        std::string_view rest = path;
        std::string_view parent;
        for (int depth = 0; !rest.empty(); ++depth) {
            const std::string_view name = eat_until(rest, '/');
            if (const auto container = container_named(std::exchange(parent, name), name); !container.empty())
                found.container = container;
            if (depth < depth_of_unit || !(name.ends_with(".service") || name.ends_with(".scope"))) continue;
            found.unit = name;
            depth_of_unit = depth;
        }
    }
    if (!found.container.empty()) found.unit.clear();
    return found;
}

void Service::describe(ProcessStart& start) const {
    if (!unit.empty() || !start.unit().empty()) start.unit(unit);
    if (!container.empty() || !start.container().empty()) start.container(container);
}

}  // namespace gctap
