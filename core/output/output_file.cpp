#include "output/output_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include "system/error.h"
#include "system/files.h"

namespace gctap {
namespace {

namespace fs = std::filesystem;

/// A deleted file comes back between one and two of these later, so that it does not get in the way of a command that
/// removes its folder, or removes it and makes it again.
constexpr Ns look_period = 1s;

std::string part_name(const std::string& path, std::int64_t age) {
    return age == 0 ? path : fmt::format("{}.{}", path, age);
}

bool copy_content(const Fd& from, const Fd& to) {
    std::array<char, 65536> block;
    for (off_t at = 0;;) {
        const ssize_t count = pread(from.get(), block.data(), block.size(), at);
        if (count <= 0) return count == 0;
        const std::string_view bytes(block.data(), count);
        if (write_all(to.get(), bytes) != bytes.size()) return false;
        at += count;
    }
}

}  // namespace

OutputFile::OutputFile(const std::string& path, std::optional<Rotation> rotation, Console& console,
                       Retention* retention)
    : wanted_(path), console_(console), rotation_(rotation), retention_(retention) {
    if (!create_under_free_name()) throw system_failure("write " + path_);
    close_if_scarce();
}

OutputFile::~OutputFile() {
    flush();
    release();
}

bool OutputFile::create() {
    std::error_code ignored;
    fs::create_directories(fs::path(path_).parent_path(), ignored);
    file_ = Fd(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666));
    id_ = file_ ? FileId::of(file_) : std::nullopt;
    if (file_ && retention_ != nullptr) retained_ = retention_->add(name_of_file(path_));
    return static_cast<bool>(file_);
}

bool OutputFile::create_under_free_name() {
    const fs::path wanted(wanted_);
    earlier_parts_.clear();
    for (int attempt = 1;; ++attempt) {
        const auto numbered = fmt::format("{}-{}{}", wanted.stem().string(), attempt, wanted.extension().string());
        path_ = attempt == 1 ? wanted : wanted.parent_path() / numbered;
        // The parts that an earlier run left under this name would pass for ours.
        bool has_parts = false;
        for (std::int64_t age = 1; rotation_ && age <= rotation_->keep; ++age) {
            has_parts = has_parts || FileId::of(part_name(path_, age));
        }
        if (has_parts) continue;
        if (create()) return true;
        if (errno != EEXIST) return false;
    }
}

bool OutputFile::create_part() {
    if (create()) return true;
    const std::string taken = path_;
    if (errno != EEXIST || !create_under_free_name()) return false;
    console_.say("another file is in the way of {}, so it goes on in {}", taken, path_);
    return true;
}

bool OutputFile::reopen() {
    if (!id_) return create_part();
    Fd again(open(path_.c_str(), O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!again) return false;
    if (FileId::of(again) == id_) {
        file_ = std::move(again);
    } else {
        errno = ESTALE;
    }
    return static_cast<bool>(file_);
}

bool OutputFile::is_deleted() const {
    struct stat status {};
    return file_ && fstat(file_.get(), &status) == 0 && status.st_nlink == 0;
}

// If it fails, the deleted file stays open and takes the records that follow.
bool OutputFile::restore() {
    Fd deleted = std::move(file_);
    release();
    if (create_part() && copy_content(deleted, file_)) {
        console_.say("{} was deleted during the run, and has been written again", path_);
        return true;
    }
    const int error = errno;
    if (file_) unlink(path_.c_str());
    file_ = std::move(deleted);
    errno = error;
    return false;
}

void OutputFile::look_for_deletion() {
    const Ns now = monotonic_now();
    if (now < next_look_) return;
    next_look_ = now + look_period;
    // Copying to a full disk is not tried again before the end.
    if (seen_deleted_ && is_deleted() && !restore()) next_look_ = Ns::max();
    seen_deleted_ = is_deleted();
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
    look_for_deletion();
    if (buffer_.empty()) return;
    const bool was_open = static_cast<bool>(file_);
    if ((was_open || reopen()) && write_all(file_.get(), buffer_) == buffer_.size()) {
        size_ += std::ssize(buffer_);
        records_ += buffered_records_;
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

void OutputFile::finish() {
    flush();
    next_look_ = {};
    if (!is_deleted() || restore()) return;
    problem_ = fmt::format("it was deleted during the run, and cannot be made again ({})", std::strerror(errno));
    dropped_ += std::exchange(records_, 0);
    file_ = Fd();
}

// It stops at a name that another file has taken. The current part then keeps its name, and the next gets a new one.
void OutputFile::shift_parts() {
    earlier_parts_.push_front(id_);
    for (auto age = std::ssize(earlier_parts_) - 1; age >= 0; --age) {
        const std::string name = part_name(path_, age);
        const std::string older = part_name(path_, age + 1);
        if (!earlier_parts_[age] || FileId::of(name) != earlier_parts_[age]) continue;
        if (age == rotation_->keep) {
            unlink(name.c_str());
        } else if (FileId::of(older) || rename(name.c_str(), older.c_str()) != 0) {
            break;
        } else if (retention_ != nullptr) {
            retention_->mark(name_of_file(older));
        }
    }
    if (std::ssize(earlier_parts_) > rotation_->keep) earlier_parts_.pop_back();
}

void OutputFile::rotate() {
    finish();
    shift_parts();
    release();
    if (create_part()) close_if_scarce();
    size_ = records_ = 0;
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
