#include "output/destination.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "system/error.h"

namespace gctap {

std::string OutputPlan::path(Console& console, std::optional<std::int64_t> pid) const {
    std::string path;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        if (pattern[at] != '%') {
            path += pattern[at];
            continue;
        }
        switch (pattern[++at]) {
            case 'p': path += pid ? std::to_string(*pid) : "nopid"; break;
            case 'n': path += name; break;
            case 'e': path += extension; break;
            case 'L': path += console.logs_folder(); break;
            case '%': path += '%'; break;
            default: throw Error("\"{}\" has a % that stands for nothing; use %p, %n, %e, %L or %%", pattern);
        }
    }
    return path;
}

Destination::Destination(const OutputPlan& plan, Console& console, std::optional<std::int64_t> pid)
    : console_(console), plugin_(plan.name) {
    if (plan.is_console()) {
        stream_ = plan.pattern == "stdout" ? &console.out() : &console.err();
        return;
    }
    const std::string path = plan.path(console, pid);
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        // Opening a pipe for reading too never waits for its reader.
        const int mode = S_ISFIFO(status.st_mode) && console.pace() == Pace::live ? O_RDWR : O_WRONLY;
        Fd device(open(path.c_str(), mode | O_CLOEXEC | O_NOCTTY));
        if (!device) throw system_failure("write " + path);
        stream_ = &device_.emplace(std::move(device), console.pace());
        return;
    }
    file_.emplace(path, plan.rotation);
    if (plan.pattern.starts_with("%L")) console.announce_logs_folder();
}

void Destination::write(std::string_view record) {
    if (file_) {
        file_->write(record);
    } else if (!stream_->write(record)) {
        ++dropped_;
    }
}

void Destination::flush() {
    if (!file_) return;
    file_->flush();
    if (file_->dropped() > 0 && !std::exchange(complained_, true)) {
        console_.say("{}: cannot write {}: {}", plugin_, file_->path(), file_->problem());
    }
}

std::int64_t Destination::close() {
    flush();
    if (file_) dropped_ += file_->dropped();
    if (device_) dropped_ += static_cast<std::int64_t>(device_->drain());
    if (dropped_ > 0) console_.say("{}: dropped {} records that its output did not take", plugin_, dropped_);
    return dropped_;
}

}  // namespace gctap
