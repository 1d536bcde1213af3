#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gctap {

/// A file's first `limit` bytes; nothing, with errno set, if it cannot be read.
std::optional<std::string> read_file(const std::string& path, std::size_t limit = std::size_t{64} << 20);

/// Writes until all is written or a write fails. Returns how many bytes went.
std::size_t write_all(int fd, std::string_view bytes);

/// The names in a folder, sorted; none if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

bool is_regular_file(const std::string& path);

/// A plugin is code, so a config is too: throws if any user could change this file.
void require_trusted(const std::string& path);

/// `path` as seen from `folder`.
std::string resolve(const std::string& folder, const std::string& path);
std::string folder_of(const std::string& path);
std::string name_of_file(const std::string& path);

/// Where gctap's own parts are, found from the running program so that an installed tree can move.
struct Installation {
    std::string program;  ///< what to execute to start gctap again
    std::string plugins;
    std::string probes;
    std::string data;
    std::string prefix;
    std::string configs;  ///< /etc/gctap, or $GCTAP_CONFIG_DIR

    static Installation find();
};

}  // namespace gctap
