#include "replay/followed_file.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>

#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

/// Enough to tell a file that was emptied and has grown again from one that only grew.
constexpr std::size_t compared_bytes = 256;

Fd open_to_read(const std::string& path) { return Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)); }

bool is_same_file(const struct stat& a, const struct stat& b) { return a.st_dev == b.st_dev && a.st_ino == b.st_ino; }

/// Whether `path` is named as a rotated part of `base` is: "gc.log.3" for "gc.log".
bool is_rotated_part(std::string_view path, std::string_view base) {
    return eat(path, base) && eat(path, ".") && !path.empty() &&
           path.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

FollowedFile::Identity FollowedFile::identity_of(const struct stat& status) {
    return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ino, status.st_size};
}

FollowedFile::FollowedFile(std::string path) : path_(std::move(path)) {
    File file{path_ == "-" ? Fd(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)) : open_to_read(path_)};
    if (file.fd ? fstat(file.fd.get(), &file.status) != 0 : errno != ENOENT) throw system_failure("read " + path_);
    if (file.fd && S_ISDIR(file.status.st_mode)) throw Error("--follow needs a file, and {} is a folder", path_);
    if (file.fd) files_.push_back(std::move(file));
    for (const File& part : unread_parts()) done_.insert(identity_of(part.status));
}

std::vector<FollowedFile::File> FollowedFile::unread_parts() const {
    std::vector<File> parts;
    const std::string folder = path_.substr(0, path_.rfind('/') + 1);
    for (const std::string& name : list_folder(folder.empty() ? "." : folder)) {
        if (!is_rotated_part(folder + name, path_)) continue;
        File part{open_to_read(folder + name)};
        if (!part.fd || fstat(part.fd.get(), &part.status) != 0 || !S_ISREG(part.status.st_mode)) continue;
        const bool is_open = !files_.empty() && is_same_file(part.status, files_.front().status);
        if (!is_open && !done_.contains(identity_of(part.status))) parts.push_back(std::move(part));
    }
    std::stable_sort(parts.begin(), parts.end(), [](const File& a, const File& b) {
        return std::tie(a.status.st_mtim.tv_sec, a.status.st_mtim.tv_nsec) <
               std::tie(b.status.st_mtim.tv_sec, b.status.st_mtim.tv_nsec);
    });
    return parts;
}

std::size_t FollowedFile::read(char* into, std::size_t size) {
    if (files_.empty() && !queue_newer_files()) return 0;
    if (path_ == "-" || !S_ISREG(files_.front().status.st_mode)) return read_pipe(into, size);
    for (;;) {
        if (!holds_last_bytes(files_.front())) recover_from_truncation();
        File& file = files_.front();
        const ssize_t count = pread(file.fd.get(), into, size, offset_);
        if (count < 0) throw system_failure("read " + path_);
        // Bytes from a file that was truncated just now are not the next ones.
        if (!holds_last_bytes(file)) continue;
        if (count > 0) {
            offset_ += count;
            const std::size_t kept = std::min<std::size_t>(count, compared_bytes);
            last_bytes_.append(into + count - kept, kept);
            last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), compared_bytes));
            return count;
        }
        if (files_.size() == 1) {
            // Once there is a newer file, this one is read again, as it may have got its last lines meanwhile.
            if (!queue_newer_files()) return 0;
            continue;
        }
        if (fstat(file.fd.get(), &file.status) == 0) done_.insert(identity_of(file.status));
        files_.pop_front();
        offset_ = 0;
        last_bytes_.clear();
    }
}

std::size_t FollowedFile::read_pipe(char* into, std::size_t size) {
    pollfd waiting{files_.front().fd.get(), POLLIN, 0};
    if (poll(&waiting, 1, 0) <= 0) return 0;
    const ssize_t count = ::read(waiting.fd, into, size);
    if (count < 0 && errno != EAGAIN && errno != EINTR) throw system_failure("read " + path_);
    ended_ = count == 0;
    return std::max<ssize_t>(count, 0);
}

bool FollowedFile::holds_last_bytes(const File& file) const {
    std::string found(last_bytes_.size(), '\0');
    const ssize_t count = pread(file.fd.get(), found.data(), found.size(), offset_ - std::ssize(found));
    return count == std::ssize(found) && found == last_bytes_;
}

// logrotate's copytruncate leaves a copy, which has the lines that were written since the last read.
void FollowedFile::recover_from_truncation() {
    std::vector<File> parts = unread_parts();
    const auto copy =
        std::find_if(parts.begin(), parts.end(), [&](const File& each) { return holds_last_bytes(each); });
    if (copy == parts.end()) {
        offset_ = 0;
        last_bytes_.clear();
    }
    files_.insert(files_.begin(), std::make_move_iterator(copy), std::make_move_iterator(parts.end()));
}

// A busy JVM can rotate several times between two looks, so the parts in between are queued too.
bool FollowedFile::queue_newer_files() {
    File newest{open_to_read(path_)};
    if (!newest.fd || fstat(newest.fd.get(), &newest.status) != 0) return false;
    if (!files_.empty() && is_same_file(newest.status, files_.front().status)) return false;
    std::vector<File> parts = unread_parts();
    // A writer can go on with its old file after an empty one has been put in its place.
    if (parts.empty() && newest.status.st_size == 0 && !files_.empty()) return false;
    // If it has been rotated since it was opened, it is among the parts, and in its right place.
    const bool rotated = std::any_of(parts.begin(), parts.end(),
                                     [&](const File& part) { return is_same_file(part.status, newest.status); });
    if (!rotated) parts.push_back(std::move(newest));
    std::move(parts.begin(), parts.end(), std::back_inserter(files_));
    return true;
}

}  // namespace gctap
