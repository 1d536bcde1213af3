#include "system/foreign_root.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <vector>

#include "system/scan.h"

namespace gctap {

// openat2() does this from Linux 5.6, but gctap attaches on older kernels too.
Fd find_in_root(const Fd& root, std::string_view path) {
    constexpr int most_steps = 256;
    std::vector<Fd> below_root;
    const auto here = [&] { return below_root.empty() ? root.get() : below_root.back().get(); };
    std::string left(path);
    for (int steps = 0; !left.empty(); ++steps) {
        std::string_view rest = left;
        const std::string name(eat_until(rest, '/'));
        left = std::string(rest);
        if (name == ".." && !below_root.empty()) below_root.pop_back();
        if (name.empty() || name == "." || name == "..") continue;
        Fd next(openat(here(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
        if (!next || steps > most_steps) return Fd();
        std::array<char, PATH_MAX> link;
        const ssize_t length = readlinkat(next.get(), "", link.data(), link.size());
        if (length <= 0) {
            below_root.push_back(std::move(next));
            continue;
        }
        if (link[0] == '/') below_root.clear();
        left.insert(0, std::string(link.data(), length) + '/');
    }
    return Fd(fcntl(here(), F_DUPFD_CLOEXEC, 0));
}

Fd open_in_root(const Fd& root, std::string_view path) {
    const Fd found = find_in_root(root, path);
    struct stat status {};
    if (fstat(found.get(), &status) != 0 || !S_ISREG(status.st_mode)) return Fd();
    // Without O_NONBLOCK, a lease on the file would hold us up.
    return Fd(open(path_through(found).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::string path_through(const Fd& descriptor, std::string_view rest) {
    return "/proc/self/fd/" + std::to_string(descriptor.get()).append(rest);
}

}  // namespace gctap
