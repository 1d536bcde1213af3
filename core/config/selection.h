// Which of a host's processes `gctap attach --all` follows.
#pragma once

#include <sys/types.h>

#include <optional>

#include "config/document.h"

namespace gctap {

struct Selection {
    /// What a process is selected by.
    struct Facts {
        uid_t user = 0;
        std::vector<std::string> cgroups;
        std::optional<std::string> title;  ///< absent until it has been read
    };

    /// It matches a process for which all that it has holds.
    struct Rule {
        std::optional<std::string> title;  ///< a pattern, as in a shell
        std::optional<uid_t> user;
        std::optional<std::string> cgroup;  ///< likewise, for its cgroup or one above it

        bool operator==(const Rule&) const = default;
    };

    /// From the config's `processes`. Throws Error, with the place of the fault.
    static Selection read(const YamlNode& node);

    /// Without a title: whether some title could be selected.
    bool takes(const Facts& process) const;

    bool operator==(const Selection&) const = default;

    std::vector<Rule> include{Rule()};
    std::vector<Rule> exclude;
    std::int64_t most_processes = 200;
};

}  // namespace gctap
