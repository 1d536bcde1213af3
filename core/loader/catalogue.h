#pragma once

#include <map>
#include <string>
#include <vector>

#include "loader/manifest.h"

namespace gctap {

/// The plugins that can be asked for by name: NAME.so in the given folders, then in gctap's own.
class Catalogue {
public:
    Catalogue(std::vector<std::string> folders, const std::string& installed);

    /// Paths by name. An earlier folder hides a later one's plugin.
    std::map<std::string, std::string> all() const;

    /// Takes a name, or a path to a .so. Throws Error, with the nearest name if there is no such plugin.
    Manifest find(const std::string& name_or_path) const;

    /// Whether it is one of gctap's own, and so can share a process with the others.
    bool is_shipped(const Manifest& plugin) const;

    static bool ships(const std::string& name);
    static bool is_path(const std::string& name_or_path);

private:
    std::vector<std::string> folders_;
};

}  // namespace gctap
