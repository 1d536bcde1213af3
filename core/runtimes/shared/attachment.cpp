#include "runtimes/shared/attachment.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>

#include "system/clock.h"
#include "system/error.h"
#include "system/files.h"
#include "system/foreign_root.h"
#include "system/sockets.h"

namespace gctap {

Attachment::AsItsUser::AsItsUser(const RunningProcess& target)
    : switched_(geteuid() == 0 && (target.user != 0 || target.group != group_)) {
    if (switched_ && (setegid(target.group) != 0 || seteuid(target.user) != 0)) {
        throw system_failure(fmt::format("act as user {}", target.user));
    }
}

Attachment::AsItsUser::~AsItsUser() {
    if (switched_ && (seteuid(0) != 0 || setegid(group_) != 0)) std::abort();
}

Attachment::Attachment(RunningProcess target) : target_(std::move(target)), root_(target_.root()) {
    if (!root_) throw system_failure(fmt::format("see the files of process {}", target_.process.pid()));
    const AsItsUser as_user(target_);
    tmp_ = in_root("/tmp");
}

Attachment::~Attachment() {
    try {
        const AsItsUser as_user(target_);
        for (const std::string& path : temporary_files_) unlink(path.c_str());
    } catch (const Error&) {
        return;  // Nothing was made either.
    }
}

std::string Attachment::under(const Fd& folder, const std::string& path) { return path_through(folder, path); }

std::string Attachment::in_root(const std::string& path) {
    return path_through(found_.emplace_back(find_in_root(root_, target_.absolute(path))));
}

Fd Attachment::create(const std::string& path) {
    unlink(path.c_str());
    Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700));
    if (file) temporary_files_.push_back(path);
    return file;
}

void Attachment::offer_socket(const std::function<void(const std::string&, const std::string&)>& listen) {
    const AsItsUser as_user(target_);
    const std::string name = fmt::format(".gctap-{}-{}", getpid(), monotonic_now().count());
    if (eaccess(in_tmp("").c_str(), W_OK) != 0) {
        throw Error("process {} has no /tmp that it can write to, which it needs to be attached",
                    target_.process.pid());
    }
    temporary_files_.push_back(in_tmp(name));
    listen(in_tmp(name), "/tmp/" + name);
}

std::string Attachment::reachable_probe(const std::string& probe) {
    const auto code = read_file(probe);
    struct stat ours {};
    if (!code || stat(probe.c_str(), &ours) != 0) throw system_failure("read " + probe);

    const AsItsUser as_user(target_);
    const Fd visible = open_in_root(root_, probe);
    struct stat its {};
    if (visible && fstat(visible.get(), &its) == 0 && its.st_dev == ours.st_dev && its.st_ino == ours.st_ino)
        return probe;
    // Always under the same name, by which the loader knows it for the library that an earlier attach loaded.
    const std::string name = fmt::format(".gctap-probe-{}-{:x}.so", target_.own_pid, std::hash<std::string>()(*code));
    if (write_all(create(in_tmp(name)).get(), *code) != code->size()) {
        throw system_failure(fmt::format("copy the probe into the /tmp of process {}", target_.process.pid()));
    }
    return "/tmp/" + name;
}

bool Attachment::connect_to(const std::string& path) {
    const Fd file(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (fstat(file.get(), &status) != 0 || !S_ISSOCK(status.st_mode)) return false;
    sockaddr_un name{AF_UNIX};
    path_through(file).copy(name.sun_path, sizeof name.sun_path - 1);
    socket_ = Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    return connect(socket_.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) == 0 &&
           peer_of(socket_).pid == target_.process.pid();
}

int Attachment::send_request(std::string_view request) {
    if (send(socket_.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request)) {
        throw system_failure(fmt::format("talk to process {}", target_.process.pid()));
    }
    return socket_.get();
}

bool Attachment::read_more() {
    std::array<char, 1024> part;
    const ssize_t size = read(socket_.get(), part.data(), part.size());
    if (size > 0) answer_.append(part.data(), size);
    return (size > 0 && answer_.size() < 4096) || (size < 0 && errno == EAGAIN);
}

}  // namespace gctap
