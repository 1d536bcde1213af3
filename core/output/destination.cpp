#include "output/destination.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "system/error.h"
#include "system/files.h"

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
    : console_(console), plugin_(plan.name), path_(plan.path(console, pid)), announced_(plan.announced) {
    if (plan.is_console()) {
        stream_ = plan.pattern == "stdout" ? &console.out() : &console.err();
        return;
    }
    struct stat status {};
    if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        // Opening a pipe for reading too never waits for its reader.
        const int mode = S_ISFIFO(status.st_mode) && console.pace() == Pace::live ? O_RDWR : O_WRONLY;
        Fd device(open(path_.c_str(), mode | O_CLOEXEC | O_NOCTTY));
        if (!device) throw system_failure("write " + path_);
        stream_ = &device_.emplace(std::move(device), console.pace());
        return;
    }
    Retention* retention = plan.retention ? &console.retention(folder_of(path_), *plan.retention) : nullptr;
    file_.emplace(path_, plan.rotation, console, retention);
    if (plan.pattern.starts_with("%L") && !announced_) console.announce_logs_folder();
}

void Destination::write(std::string_view record) {
    if (gap_ == 0 && file_) {
        file_->write(record);
        count_dropped_by_file();
    } else if (gap_ == 0) {
        if (!write_now(record)) count_dropped(1);
    } else if (write_now(mark_ + std::string(record))) {
        gap_ -= std::exchange(marked_, 0);
        mark_.clear();
    } else {
        count_dropped(1);
    }
}

bool Destination::write_now(std::string_view bytes) {
    if (!file_) return stream_->write(bytes, closing_);
    file_->write(bytes);
    file_->flush();
    return std::exchange(dropped_by_file_, file_->dropped()) == file_->dropped();
}

void Destination::mark_gap(std::string mark) {
    mark_ = std::move(mark);
    marked_ = gap_;
}

void Destination::write_last_mark() {
    if (!mark_.empty() && write_now(mark_)) gap_ -= std::exchange(marked_, 0);
    if (marked_ == 0) mark_.clear();
}

void Destination::count_dropped(std::int64_t records) {
    dropped_ += records;
    gap_ += records;
    report_error();
}

void Destination::count_dropped_by_file() {
    const std::int64_t before = std::exchange(dropped_by_file_, file_->dropped());
    if (dropped_by_file_ > before) count_dropped(dropped_by_file_ - before);
}

void Destination::report_error() {
    if ((!file_ && stream_->error() == 0) || std::exchange(complained_, true)) return;
    console_.note_failed_write();
    console_.say("{}: cannot write {}: {}", plugin_, path(),
                 file_ ? file_->problem() : std::strerror(stream_->error()));
}

void Destination::flush() {
    if (!file_) return;
    file_->flush();
    count_dropped_by_file();
}

void Destination::rotate() {
    flush();
    write_last_mark();
    file_->rotate();
    count_dropped_by_file();
}

std::int64_t Destination::close() {
    if (file_) file_->finish();
    flush();
    write_last_mark();
    if (device_) {
        // Each process has a stream of its own to a pipe, and their waits for one reader must not add up.
        if (console_.stuck_devices.erase(path_) > 0) device_->give_up_if_full();
        const auto unwritten = static_cast<std::int64_t>(device_->drain());
        if (unwritten > 0) console_.stuck_devices.insert(path_);
        dropped_ += unwritten;
        report_error();
    }
    if (dropped_ > 0) {
        console_.say("{}: dropped {} record{} that its output did not take", plugin_, dropped_,
                     dropped_ == 1 ? "" : "s");
    } else if (announced_) {
        console_.say("{}: wrote {}", plugin_, path());
    }
    return dropped_;
}

}  // namespace gctap
