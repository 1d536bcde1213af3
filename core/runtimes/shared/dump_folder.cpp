#include "runtimes/shared/dump_folder.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <array>
#include <csignal>

#include "runtimes/shared/attachment.h"
#include "runtimes/shared/dump_request.h"
#include "system/error.h"
#include "system/files.h"

namespace gctap {
namespace {

using AsItsUser = Attachment::AsItsUser;

volatile std::sig_atomic_t interrupted = 0;

void catch_signals(void (*handler)(int)) {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
    }
}

std::string path_in_tmp(std::uint64_t number) {
    std::array<char, 64> path{};
    std::snprintf(path.data(), path.size(), DUMP_FOLDER_FORMAT, static_cast<unsigned long long>(number));
    return path.data();
}

}  // namespace

DumpFolder::DumpFolder(const RunningProcess& target, const std::string& parent, bool will_be_kept)
    : target_(target),
      will_be_kept_(will_be_kept),
      root_(open(target.process.path("root").c_str(), O_PATH | O_CLOEXEC)) {
    if (!root_) throw system_failure("see the files of " + target.who);
    if (getrandom(&number_, sizeof number_, 0) != sizeof number_) throw system_failure("get random bytes");
    // The probe sleeps while the low half of the number is 0.
    number_ |= 1;
    path_ = parent + "/" + name_of_file(path_in_tmp(number_));
    const AsItsUser as_user(target_);
    if (mkdir(ours(path_).c_str(), 0700) != 0) {
        throw Error("{} cannot write in {}: {}; name another folder with --dir", target.who, parent,
                    std::strerror(errno));
    }
    folder_ = Fd(open(ours(path_).c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    catch_signals([](int) { interrupted = 1; });
}

DumpFolder::~DumpFolder() {
    catch_signals(SIG_DFL);
    try {
        const AsItsUser as_user(target_);
        // A JVM can write a dump in several parts.
        for (const std::string& name : list_folder(fmt::format("/proc/self/fd/{}", folder_.get()))) {
            unlinkat(folder_.get(), name.c_str(), 0);
        }
        rmdir(ours(path_).c_str());
        if (!link_.empty()) unlink(ours(link_).c_str());
    } catch (const Error&) {
        return;  // Nothing was made either.
    }
}

std::string DumpFolder::ours(const std::string& path) const {
    return fmt::format("/proc/self/fd/{}{}", root_.get(), path);
}

void DumpFolder::link_from_tmp() {
    const std::string link = path_in_tmp(number_);
    const AsItsUser as_user(target_);
    if (access(ours(link).c_str(), F_OK) == 0) return;
    if (symlink(path_.c_str(), ours(link).c_str()) != 0) throw system_failure("write in the /tmp of " + target_.who);
    link_ = link;
}

Fd DumpFolder::create(const char* name) {
    const AsItsUser as_user(target_);
    Fd file(openat(folder_.get(), name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) throw system_failure("create " + path_of(name));
    return file;
}

void DumpFolder::require_no_interrupt() const {
    if (interrupted != 0) throw Error("interrupted; a dump that {} has begun is thrown away", target_.who);
}

void DumpFolder::wait(const std::function<bool()>& done, int readable) {
    for (bool gone = false; !done(); gone = target_.process.gone()) {
        if (gone) throw Error("{} ended before its dump was written", target_.who);
        require_no_interrupt();
        pollfd watched{readable, POLLIN, 0};
        poll(&watched, 1, 10);
    }
}

void DumpFolder::hold_dump() {
    if (dump_) return;
    const AsItsUser as_user(target_);
    dump_ = Fd(openat(folder_.get(), DUMP_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (dump_ && !will_be_kept_) unlinkat(folder_.get(), DUMP_FILE, 0);
}

Fd DumpFolder::take_dump() {
    hold_dump();
    if (!dump_) throw Error("{} wrote no dump", target_.who);
    return std::move(dump_);
}

}  // namespace gctap
