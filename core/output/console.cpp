#include "output/console.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <gctap/text.hpp>

#include "system/error.h"

namespace gctap {
namespace {

Fd copy_of(int fd) { return Fd(fcntl(fd, F_DUPFD_CLOEXEC, 3)); }

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::string choose_logs_folder() {
    // systemd separates several folders with colons.
    const std::string service = variable("LOGS_DIRECTORY");
    if (!service.empty()) return service.substr(0, service.find(':'));

    std::string state = variable("XDG_STATE_HOME");
    if (!state.starts_with('/') && !variable("HOME").empty()) state = variable("HOME") + "/.local/state";
    if (state.starts_with('/')) {
        state += "/gctap";
        std::error_code ignored;
        std::filesystem::create_directories(state, ignored);
        if (access(state.c_str(), W_OK) == 0) return state;
    }

    std::string temporary = (variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR")) + "/gctap-XXXXXX";
    if (mkdtemp(temporary.data()) == nullptr) {
        throw Error("found no folder to write to; set LOGS_DIRECTORY, or give one with -o");
    }
    return temporary;
}

}  // namespace

Console::Console(Pace pace) : pace_(pace), err_(copy_of(STDERR_FILENO), pace), out_(copy_of(STDOUT_FILENO), pace) {}

void Console::follow_stdout() { out_.replace_descriptor(STDOUT_FILENO); }

void Console::share_with_command() {
    err_.leave_room();
    out_.leave_room();
}

void Console::say_line(const std::string& line) { err_.write("gctap: " + printable(line) + "\n", true); }

void Console::show_progress(const std::string& text) {
    err_.before_write = out_.before_write = [this] { erase_progress(); };
    // Wrapping is turned off for it, as only one row is erased.
    err_.write("\033[?7lgctap: " + printable(text) + "\033[?7h\r");
    showing_progress_ = true;
}

void Console::erase_progress() {
    if (std::exchange(showing_progress_, false)) err_.write("\033[K");
}

const std::string& Console::logs_folder() {
    if (!logs_folder_) logs_folder_ = choose_logs_folder();
    return *logs_folder_;
}

void Console::announce_logs_folder() {
    if (!std::exchange(logs_folder_used_, true) && pace_ == Pace::live) say("traces go to {}", logs_folder());
}

Retention& Console::retention(const std::string& folder, RetentionLimit limit) {
    return retentions_.try_emplace({folder, limit.size_bytes, limit.files}, folder, limit).first->second;
}

void Console::finish() {
    out_.drain();
    if (out_.error() != 0 && !std::exchange(failed_write_, true)) {
        say("cannot write stdout: {}", std::strerror(out_.error()));
    }
    for (const auto& [key, retention] : retentions_) {
        if (!retention.has_unmarked()) continue;
        say("{} takes no extended attributes, so later runs will not delete this run's files", std::get<0>(key));
    }
    if (logs_folder_used_ && pace_ == Pace::replay) say("traces are in {}", logs_folder());
}

}  // namespace gctap
