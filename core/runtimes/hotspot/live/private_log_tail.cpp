#include "runtimes/hotspot/live/private_log_tail.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

namespace gctap::hotspot {
namespace {

constexpr off_t most_at_once = 16 << 20;
constexpr off_t freed_at_once = 64 << 10;
constexpr std::size_t longest_line = 64 << 10;

}  // namespace

PrivateLogTail::PrivateLogTail(Fd file) {
    if (fcntl(file.get(), F_GET_SEALS) < 0) return;
    file_ = std::move(file);
    // The kernel lets go of it if we die, which is how the probe knows.
    struct flock lock {};
    lock.l_type = F_RDLCK;
    fcntl(file_.get(), F_SETLK, &lock);
}

bool PrivateLogTail::look() {
    struct stat status {};
    if (!file_ || fstat(file_.get(), &status) != 0) return false;
    // The probe empties a file that nears the limit on file size.
    if (status.st_size < offset_) skip_to(0);
    size_ = status.st_size;
    return size_ != offset_;
}

void PrivateLogTail::add(const LineHeader& header, std::string_view line) {
    fetch_until(header.file_bytes);
    if (text_.size() < most_at_once * 2) {
        text_ += line;
    } else {
        lost_ = true;
    }
}

void PrivateLogTail::skip_to(off_t offset) {
    offset_ = offset;
    freed_ = 0;
    text_.erase(text_.rfind('\n') + 1);
    lost_ = true;
}

void PrivateLogTail::fetch_until(off_t end) {
    struct stat status {};
    if (end <= offset_ || !file_ || fstat(file_.get(), &status) != 0) return;
    end = std::min(end, status.st_size);
    if (end <= offset_) return;
    if (end - offset_ > most_at_once) skip_to(end - most_at_once);
    const std::size_t kept = text_.size();
    text_.resize(kept + (end - offset_));
    const ssize_t count = std::max<ssize_t>(0, pread(file_.get(), text_.data() + kept, text_.size() - kept, offset_));
    text_.resize(kept + count);
    offset_ += count;
    if (offset_ - freed_ >= freed_at_once) {
        fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, offset_);
        freed_ = offset_;
    }
    // What the probe has thrown away reads as zeroes.
    if (text_.find('\0', kept) != std::string::npos) {
        const std::size_t whole = std::string_view(text_).substr(0, kept).rfind('\n') + 1;
        text_.erase(whole, text_.rfind('\0') + 1 - whole);
        lost_ = true;
    }
}

// While the JVM changes the level of an output, that output is in its list twice, and gets each line twice.
bool PrivateLogTail::is_repeat(Ns time, std::string_view message) {
    const std::pair line(time, std::hash<std::string_view>()(message));
    if (std::ranges::find(recent_, line) != recent_.end()) return true;
    recent_[lines_read_++ % recent_.size()] = line;
    return false;
}

// "[1234567ns][4242] message", where the JVM pads each decorator to the widest that it has written.
void PrivateLogTail::visit(const std::function<void(const LogLine&)>& visitor) {
    fetch_until(size_);
    const std::size_t whole = text_.rfind('\n') + 1;
    for (std::string_view lines(text_.data(), whole); !lines.empty();) {
        std::string_view line = eat_until(lines, '\n');
        const auto time = eat(line, "[") ? eat_decimal(line, Ns(1)) : std::nullopt;
        eat_until(line, ']');
        std::string_view decorator = eat(line, "[") ? eat_until(line, ']') : std::string_view();
        line = trimmed(line);
        if (time && !is_repeat(Ns(*time), line)) visitor({Ns(*time), eat_integer(decorator), line});
    }
    text_.erase(0, text_.size() - whole > longest_line ? text_.size() : whole);
    if (text_.capacity() > 1 << 20) text_.shrink_to_fit();
}

}  // namespace gctap::hotspot
