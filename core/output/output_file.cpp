#include "output/output_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>

#include "system/error.h"
#include "system/files.h"

namespace gctap {
namespace {

namespace fs = std::filesystem;

std::optional<ino_t> inode_of(const Fd& file) {
    struct stat status {};
    return file && fstat(file.get(), &status) == 0 ? std::optional(status.st_ino) : std::nullopt;
}

std::string part_name(const std::string& path, std::int64_t age) { return fmt::format("{}.{}", path, age); }

}  // namespace

OutputFile::OutputFile(const std::string& path, std::optional<Rotation> rotation, Retention* retention)
    : rotation_(rotation), retention_(retention) {
    const fs::path wanted(path);
    std::error_code ignored;
    fs::create_directories(wanted.parent_path(), ignored);
    for (int attempt = 1; !file_; ++attempt) {
        const auto numbered = fmt::format("{}-{}{}", wanted.stem().string(), attempt, wanted.extension().string());
        path_ = attempt == 1 ? wanted : wanted.parent_path() / numbered;
        // Rotation would overwrite the parts that an earlier run left under this name.
        bool has_parts = false;
        for (std::int64_t age = 1; rotation && age <= rotation->keep; ++age) {
            has_parts = has_parts || fs::exists(part_name(path_, age), ignored);
        }
        if (has_parts) continue;
        if (!create() && errno != EEXIST) throw system_failure("write " + path_);
    }
    close_if_scarce();
}

OutputFile::~OutputFile() {
    flush();
    release();
}

bool OutputFile::create() {
    file_ = Fd(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666));
    inode_ = inode_of(file_);
    if (file_ && retention_ != nullptr) retained_ = retention_->add(name_of_file(path_));
    return static_cast<bool>(file_);
}

bool OutputFile::reopen() {
    if (!inode_) return create();
    Fd again(open(path_.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (inode_of(again) == inode_) {
        file_ = std::move(again);
    } else if (again) {
        errno = ESTALE;
    }
    return static_cast<bool>(file_);
}

// The kernel gives out the lowest free number, so a high one shows that many are in use.
void OutputFile::close_if_scarce() {
    rlimit most{};
    if (getrlimit(RLIMIT_NOFILE, &most) == 0 && static_cast<rlim_t>(file_.get()) >= most.rlim_cur / 4) file_ = Fd();
}

void OutputFile::release() {
    if (retention_ != nullptr) retention_->release(std::exchange(retained_, 0));
}

void OutputFile::write(std::string_view record) {
    buffer_ += record;
    ++buffered_records_;
    if (buffer_.size() >= 65536) flush();
}

void OutputFile::flush() {
    if (buffer_.empty()) return;
    const bool was_open = static_cast<bool>(file_);
    if ((was_open || reopen()) && write_all(file_.get(), buffer_) == buffer_.size()) {
        size_ += std::ssize(buffer_);
        if (retention_ != nullptr) retention_->count_bytes(std::ssize(buffer_));
    } else {
        problem_ = std::strerror(errno);
        dropped_ += buffered_records_;
        // Half a record would spoil those that follow it, once there is room again.
        if (file_ && ftruncate(file_.get(), size_) != 0) size_ = lseek(file_.get(), 0, SEEK_END);
    }
    buffer_.clear();
    buffered_records_ = 0;
    if (!was_open) close_if_scarce();
}

void OutputFile::rotate() {
    flush();
    parts_ = std::min(parts_ + 1, rotation_->keep);
    for (std::int64_t age = parts_; age > 1; --age) {
        rename(part_name(path_, age - 1).c_str(), part_name(path_, age).c_str());
    }
    if (parts_ > 0) {
        rename(path_.c_str(), part_name(path_, 1).c_str());
    } else {
        unlink(path_.c_str());
    }
    release();
    if (create()) close_if_scarce();
    size_ = 0;
}

void require_writable(const std::string& path, std::set<std::string>& proven) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored) || path.ends_with('/')) {
        throw Error("{} is a folder; name a file in it", path);
    }
    if (fs::is_other(path, ignored)) {
        if (access(path.c_str(), W_OK) != 0) throw system_failure("write " + path);
        return;
    }
    fs::path folder = folder_of(path);
    while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
    if (proven.contains(folder)) return;
    std::string trial = folder / ".gctap-XXXXXX";
    if (!Fd(mkstemp(trial.data()))) {
        throw Error("cannot write in {}: {}; choose another place", folder.string(), std::strerror(errno));
    }
    unlink(trial.c_str());
    proven.insert(folder);
}

}  // namespace gctap
