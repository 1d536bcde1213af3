#include "runtimes/openj9/log_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include "runtimes/openj9/verbose_log.h"
#include "samplers/process.h"
#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::openj9 {
namespace {

/// Processes with a probe are numbered from 1, on the same bus.
constexpr std::int64_t first_process_id = std::int64_t{1} << 30;
/// Text of this length in which no pause ends is handed to the reader as it is.
constexpr std::size_t most_pending_bytes = 4 << 20;

/// How much of the text there is up to the end of its last whole pause.
std::size_t whole_pauses(std::string_view text) {
    const std::string_view lines = text.substr(0, text.rfind('\n') + 1);
    const std::size_t last = lines.rfind("<exclusive-end");
    return last != std::string_view::npos ? lines.find('\n', last) + 1 : 0;
}

/// One JVM's log.
class Log {
public:
    Log(ReplayContext& context, pid_t pid)
        : name_(fmt::format("the GC log of process {}", pid)), reader_(verbose_format().reader(context)) {}

    /// The JVM has closed a part by the time that it makes the next one.
    void go_on_with(Fd part) {
        read();
        play(pending_.size());
        part_ = std::move(part);
    }

    void read() {
        std::array<char, 1 << 16> block;
        for (ssize_t size = 0; part_ && (size = ::read(part_.get(), block.data(), block.size())) > 0;) {
            pending_.append(block.data(), size);
            play(pending_.size() > most_pending_bytes ? pending_.size() : whole_pauses(pending_));
        }
    }

    void finish() {
        go_on_with(Fd());
        reader_->finish();
    }

private:
    void play(std::size_t size) {
        if (size == 0) return;
        Bytes bytes(name_, Bytes::from_memory(std::string_view(pending_).substr(0, size)));
        bytes.read_as_text();
        reader_->read(bytes);
        pending_.erase(0, size);
    }

    std::string name_;
    std::unique_ptr<Reader> reader_;
    Fd part_;
    std::string pending_;
};

class FollowedFolder : public LogFolder {
public:
    FollowedFolder(const std::string& path, Bus& bus, Console& console)
        : path_(path), context_{bus, console, first_process_id} {
        // A JVM that cannot write here would log to its stderr, and it may have changed its user.
        if (mkdir(path.c_str(), S_IRWXU) != 0 || chmod(path.c_str(), S_ISVTX | 0733) != 0)
            throw system_failure("make " + path);
    }

    ~FollowedFolder() override {
        open_new_parts();
        for (auto& [pid, log] : logs_) log.finish();
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    void poll() override {
        // A JVM can begin a part just before it ends.
        std::vector<pid_t> ended;
        for (const auto& [pid, log] : logs_) {
            if (Process(pid).gone()) ended.push_back(pid);
        }
        open_new_parts();
        for (auto& [pid, log] : logs_) log.read();
        for (const pid_t pid : ended) logs_.extract(pid).mapped().finish();
    }

    bool idle() const override { return logs_.empty(); }
    std::int64_t traced() const override { return traced_; }

private:
    /// Each part is removed once it is open, so every file in the folder is new. The JVM reuses their numbers.
    void open_new_parts() {
        std::multimap<std::pair<std::time_t, long>, std::pair<pid_t, Fd>> parts;
        for (const std::string& name : list_folder(path_)) {
            const std::string path = path_ + "/" + name;
            std::string_view digits = name;
            const auto pid = eat_integer(digits);
            Fd part(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
            struct stat status {};
            if (unlink(path.c_str()) != 0 || !pid || *pid <= 0 || *pid > INT32_MAX || fstat(part.get(), &status) != 0 ||
                !S_ISREG(status.st_mode)) {
                continue;
            }
            parts.emplace(std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec), std::pair(*pid, std::move(part)));
        }
        for (auto& [written, part] : parts) {
            const auto [log, is_new] = logs_.try_emplace(part.first, context_, part.first);
            traced_ += is_new ? 1 : 0;
            log->second.go_on_with(std::move(part.second));
        }
    }

    std::string path_;
    ReplayContext context_;
    std::map<pid_t, Log> logs_;
    std::int64_t traced_ = 0;
};

}  // namespace

std::unique_ptr<LogFolder> make_log_folder(const std::string& path, Bus& bus, Console& console) {
    return std::make_unique<FollowedFolder>(path, bus, console);
}

}  // namespace gctap::openj9
