#include "output/inherited.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "system/fd.h"
#include "system/files.h"

namespace gctap {
namespace {

bool writes_to(const std::string& output, int descriptor) {
    if (output == "stdout") return descriptor == STDOUT_FILENO;
    struct stat named {};
    struct stat held {};
    return stat(output.c_str(), &named) == 0 && fstat(descriptor, &held) == 0 && named.st_dev == held.st_dev &&
           named.st_ino == held.st_ino;
}

/// Nobody waits for the end of a terminal or a file, and an edit of the config may yet send an output there.
bool has_no_end(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode);
}

}  // namespace

InheritedDescriptors::InheritedDescriptors() {
    for (const std::string& name : list_folder("/proc/self/fd")) {
        const int number = std::stoi(name);
        if (number != STDERR_FILENO && fcntl(number, F_GETFD) == 0) numbers_.push_back(number);
    }
}

bool InheritedDescriptors::release(const std::vector<std::string>& outputs) const {
    bool keeps_stdout = true;
    for (const int number : numbers_) {
        if (std::ranges::any_of(outputs, [&](const std::string& output) { return writes_to(output, number); }))
            continue;
        if (number > STDERR_FILENO) {
            close(number);
        } else if (!has_no_end(number)) {
            // The number stays taken, or the next file to be opened would become a standard stream.
            if (number == STDIN_FILENO || dup2(STDERR_FILENO, number) < 0)
                dup2(Fd(open("/dev/null", O_RDWR | O_CLOEXEC)).get(), number);
            keeps_stdout = keeps_stdout && number != STDOUT_FILENO;
        }
    }
    return keeps_stdout;
}

}  // namespace gctap
