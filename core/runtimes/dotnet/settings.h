#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace gctap::dotnet {

/// What the user has set of the collector's settings. The runtime has no call that tells them to a profiler.
class Settings {
public:
    struct Setting {
        const char* name;  ///< as in the environment, after DOTNET_
        std::int64_t value;
    };

    /// `variables` holds NAME=VALUE, each ending with a zero byte. They come before `config`, a runtimeconfig.json.
    Settings(std::string_view config, std::string_view variables);

    const std::vector<Setting>& all() const { return settings_; }

    /// The most that the heap may commit, if anything limits that. `memory` is what the process may use, and
    /// `in_container` says that a cgroup has set that.
    std::optional<std::int64_t> heap_limit(std::optional<std::int64_t> memory, bool in_container) const;

private:
    std::int64_t value_of(std::string_view name) const;

    std::vector<Setting> settings_;
};

}  // namespace gctap::dotnet
