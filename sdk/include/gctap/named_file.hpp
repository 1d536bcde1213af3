// A file that must have exactly the name that the user chose, and so has to replace an earlier one.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace gctap {

/// One kind of such file. An existing file is replaced only if it is of the same kind, or empty.
/// Both functions throw std::runtime_error, with a message for the user.
struct NamedFile {
    std::string_view what;       ///< for messages: "a textfile that gctap wrote"
    std::string_view opening;    ///< every file of this kind begins with this,
    std::string_view mark;       ///< and has this in its first megabyte
    std::optional<mode_t> mode;  ///< if not given, that of the file that it replaces, or else what the umask leaves

    void require_replaceable(const std::string& path) const {
        struct stat status {};
        if (lstat(path.c_str(), &status) != 0 || (S_ISREG(status.st_mode) && status.st_size == 0)) return;
        if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
            std::string head(std::min<std::size_t>(status.st_size, std::size_t{1} << 20), '\0');
            std::ifstream(path).read(head.data(), std::ssize(head));
            if (head.starts_with(opening) && head.find(mark) != std::string::npos) return;
        }
        throw std::runtime_error("will not overwrite " + path + ", which is not " + std::string(what) +
                                 "; choose another name, or remove it");
    }

    /// A reader sees the old file or the new one, never a part. A link to the file stays a link.
    void replace(const std::string& path, std::string_view text) const {
        require_replaceable(path);
        std::error_code absent;
        const std::filesystem::path linked = std::filesystem::canonical(path, absent);
        const std::string target = absent ? path : linked.string();
        struct stat old {};
        const auto permissions = !mode && stat(target.c_str(), &old) == 0 ? old.st_mode & 0777 : mode;
        const std::string temporary = target + "." + std::to_string(getpid()) + "-" +
                                      std::to_string(std::chrono::steady_clock::now().time_since_epoch().count());
        std::FILE* file = std::fopen(temporary.c_str(), "wxe");
        if (file == nullptr) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
        const bool written = (!permissions || fchmod(fileno(file), *permissions) == 0) &&
                             std::fwrite(text.data(), 1, text.size(), file) == text.size();
        if (std::fclose(file) == 0 && written && std::rename(temporary.c_str(), target.c_str()) == 0) return;
        const int error = errno;
        unlink(temporary.c_str());
        throw std::system_error(error, std::generic_category(), "cannot write " + path);
    }
};

}  // namespace gctap
