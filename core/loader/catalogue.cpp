#include "loader/catalogue.h"

#include <unistd.h>

#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"
#include "system/suggest.h"

namespace gctap {

Catalogue::Catalogue(std::vector<std::string> folders, const std::string& installed) : folders_(std::move(folders)) {
    folders_.push_back(installed);
}

std::map<std::string, std::string> Catalogue::all() const {
    std::map<std::string, std::string> paths;
    for (const std::string& folder : folders_) {
        for (const std::string& file : list_folder(folder)) {
            if (file.ends_with(".so")) paths.emplace(file.substr(0, file.size() - 3), resolve(folder, file));
        }
    }
    return paths;
}

bool Catalogue::is_path(const std::string& name_or_path) {
    return contains(name_or_path, "/") || name_or_path.ends_with(".so");
}

Manifest Catalogue::find(const std::string& name_or_path) const {
    if (is_path(name_or_path)) return read_manifest(resolve(".", name_or_path));
    const std::string name = lower_case(name_or_path);
    for (const std::string& folder : folders_) {
        const std::string path = resolve(folder, name + ".so");
        if (access(path.c_str(), F_OK) != 0) continue;
        Manifest manifest = read_manifest(path);
        if (manifest.name != name) throw Error("{0} holds the plugin \"{1}\"; rename it {1}.so", path, manifest.name);
        return manifest;
    }
    std::vector<std::string> names;
    for (const auto& entry : all()) names.push_back(entry.first);
    if (names.empty()) throw Error("there is no plugin \"{}\", nor any other, in {}", name, folders_.back());
    throw Error("there is no plugin \"{}\"; {}", name_or_path, suggest(name, names));
}

bool Catalogue::ships(const std::string& name) { return contains(" " GCTAP_SHIPPED_PLUGINS " ", " " + name + " "); }

bool Catalogue::is_shipped(const Manifest& plugin) const {
    // Other packages put plugins in our folder too, so the build lists ours.
    return plugin.path == resolve(folders_.back(), plugin.name + ".so") && ships(plugin.name);
}

}  // namespace gctap
