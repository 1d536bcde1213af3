#include "output/retention.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <optional>

#include "system/files.h"

namespace gctap {
namespace {

constexpr const char* attribute = "user.gctap.retained";

/// A sweep leaves one part in this many of the limit free, and the next comes when that much has been written.
constexpr std::int64_t headroom = 10;

Fd open_folder(const std::string& path) { return Fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)); }

struct flock byte_of(std::uint64_t inode, short type) {
    return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(inode % (1ULL << 62)), .l_len = 1};
}

void set_lock(const Fd& folder, std::uint64_t inode, short type) {
    struct flock byte = byte_of(inode, type);
    fcntl(folder.get(), F_OFD_SETLK, &byte);
}

bool is_being_written(const Fd& folder, std::uint64_t inode) {
    struct flock byte = byte_of(inode, F_WRLCK);
    return fcntl(folder.get(), F_OFD_GETLK, &byte) != 0 || byte.l_type != F_UNLCK;
}

struct File {
    std::string path;
    std::string mark;  ///< what its attribute holds, if it is ours
    std::uint64_t inode;
    std::int64_t size;
    std::pair<std::int64_t, std::int64_t> written;
};

std::optional<File> examine(const std::string& folder, const std::string& name) {
    struct stat status {};
    const std::string path = folder + "/" + name;
    if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return File{path,
                fmt::format("{} {}", status.st_ino, name),
                status.st_ino,
                status.st_size,
                {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

bool is_marked(const File& file) {
    std::string found(file.mark.size(), '\0');
    return lgetxattr(file.path.c_str(), attribute, found.data(), found.size()) > 0 && found == file.mark;
}

}  // namespace

Retention::Retention(std::string folder, RetentionLimit limit)
    : folder_(std::move(folder)), limit_(limit), added_(limit) {}

Retention::~Retention() {
    if (over_limit_) sweep();
}

void Retention::mark(const std::string& name) {
    const auto file = examine(folder_, name);
    if (file && lsetxattr(file->path.c_str(), attribute, file->mark.data(), file->mark.size(), 0) != 0) {
        unmarked_.insert(file->mark);
    }
}

std::uint64_t Retention::add(const std::string& name) {
    const auto file = examine(folder_, name);
    if (!file) return 0;
    // The folder may have been removed and made again.
    if (struct stat status{}; fstat(locks_.get(), &status) != 0 || status.st_nlink == 0) locks_ = open_folder(folder_);
    set_lock(locks_, file->inode, F_RDLCK);
    mark(name);
    ++added_.files;
    sweep_if_due();
    return file->inode;
}

void Retention::release(std::uint64_t inode) {
    if (inode != 0) set_lock(locks_, inode, F_UNLCK);
}

void Retention::count_bytes(std::int64_t bytes) {
    added_.size_bytes += bytes;
    sweep_if_due();
}

void Retention::sweep_if_due() {
    if (added_.size_bytes > limit_.size_bytes / headroom || added_.files > limit_.files / headroom) sweep();
}

void Retention::sweep() {
    std::vector<File> files;
    RetentionLimit kept;
    std::set<std::string> unmarked;
    for (const std::string& name : list_folder(folder_)) {
        auto file = examine(folder_, name);
        if (!file || !(unmarked_.contains(file->mark) || is_marked(*file))) continue;
        unmarked.insert(unmarked_.extract(file->mark));
        kept = {kept.size_bytes + file->size, kept.files + 1};
        files.push_back(std::move(*file));
    }
    unmarked_ = std::move(unmarked);
    std::stable_sort(files.begin(), files.end(), [](const File& a, const File& b) { return a.written < b.written; });
    const auto is_over = [&] {
        return kept.size_bytes > limit_.size_bytes - limit_.size_bytes / headroom ||
               kept.files > limit_.files - limit_.files / headroom;
    };
    // Through a descriptor of its own, it sees this process's locks as it sees those of others.
    const Fd folder = open_folder(folder_);
    for (const File& file : files) {
        if (!is_over()) break;
        // Another gctap's sweep may have been first.
        if (is_being_written(folder, file.inode) || (unlink(file.path.c_str()) != 0 && errno != ENOENT)) continue;
        kept = {kept.size_bytes - file.size, kept.files - 1};
    }
    over_limit_ = is_over();
    added_ = {};
}

}  // namespace gctap
