#include "system/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "system/error.h"
#include "system/fd.h"

namespace gctap {

namespace fs = std::filesystem;

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return std::nullopt;
    std::string bytes;
    std::array<char, 16384> block;
    while (bytes.size() < limit) {
        const ssize_t count = read(file.get(), block.data(), std::min(block.size(), limit - bytes.size()));
        if (count == 0) break;
        if (count < 0 && errno != EINTR) return std::nullopt;
        if (count > 0) bytes.append(block.data(), count);
    }
    return bytes;
}

std::size_t write_all(int fd, std::string_view bytes) {
    std::size_t done = 0;
    while (done < bytes.size()) {
        const ssize_t count = write(fd, bytes.data() + done, bytes.size() - done);
        if (count >= 0) {
            done += count;
        } else if (errno == EAGAIN) {
            // The traced program shares our streams, and may have made them non-blocking.
            pollfd ready{fd, POLLOUT, 0};
            poll(&ready, 1, -1);
        } else if (errno != EINTR) {
            break;
        }
    }
    return done;
}

std::vector<std::string> list_folder(const std::string& path) {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
        names.push_back(entry->path().filename());
    }
    std::sort(names.begin(), names.end());
    return names;
}

bool is_regular_file(const std::string& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored);
}

void require_trusted(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    if ((status.st_mode & S_IWOTH) != 0) {
        throw Error("{0} is writable by every user, and so cannot be trusted; run: chmod o-w {0}", path);
    }
}

std::string resolve(const std::string& folder, const std::string& path) {
    return fs::absolute(fs::path(folder) / path).lexically_normal();
}

std::string folder_of(const std::string& path) { return fs::absolute(path).parent_path(); }

std::string name_of_file(const std::string& path) { return fs::path(path).filename(); }

Installation Installation::find() {
    // This path still leads to our own version after an upgrade has replaced the file.
    const std::string self = "/proc/self/exe";
    const std::string prefix = resolve(folder_of(fs::read_symlink(self)), GCTAP_PREFIX_FROM_BIN);
    // In the self-contained tree, the kernel ran the tree's loader, and so loaded none for us.
    const std::string program = getauxval(AT_BASE) != 0 ? self : resolve(prefix, "bin/gctap");
    const char* configs = std::getenv("GCTAP_CONFIG_DIR");
    return {program,
            resolve(prefix, GCTAP_PLUGIN_DIR),
            resolve(prefix, GCTAP_PROBE_DIR),
            resolve(prefix, GCTAP_DATA_DIR),
            prefix,
            configs != nullptr ? configs : "/etc/gctap"};
}

}  // namespace gctap
