#include "runtimes/hotspot/attach/attachment.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <thread>

#include "runtimes/hotspot/probe/records.h"
#include "system/clock.h"
#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::hotspot {
namespace {

/// The JVM answers only its own user, and root must not follow the links that this user has put in its way.
class AsItsUser {
public:
    explicit AsItsUser(const RunningJvm& jvm) : switched_(geteuid() == 0 && (jvm.user != 0 || jvm.group != group_)) {
        if (switched_ && (setegid(jvm.group) != 0 || seteuid(jvm.user) != 0)) {
            throw system_failure(fmt::format("act as user {}", jvm.user));
        }
    }
    AsItsUser(const AsItsUser&) = delete;
    ~AsItsUser() {
        if (switched_ && (seteuid(0) != 0 || setegid(group_) != 0)) std::abort();
    }

private:
    gid_t group_ = getegid();
    bool switched_;
};

std::string under(const Fd& folder, const std::string& path) {
    return fmt::format("/proc/self/fd/{}{}", folder.get(), path);
}

}  // namespace

Attachment::Attachment(RunningJvm jvm)
    : jvm_(jvm),
      root_(open(jvm.process.path("root").c_str(), O_PATH | O_CLOEXEC)),
      folder_(open(jvm.process.path("cwd").c_str(), O_PATH | O_CLOEXEC)) {
    if (!root_) throw system_failure(fmt::format("see the files of process {}", jvm.process.pid()));
}

Attachment::~Attachment() {
    try {
        const AsItsUser as_user(jvm_);
        for (const std::string& path : temporary_files_) unlink(path.c_str());
    } catch (const Error&) {
        return;  // Nothing was made either.
    }
}

std::string Attachment::in_tmp(const std::string& name) const { return under(root_, "/tmp/" + name); }

Fd Attachment::create(const std::string& path) {
    unlink(path.c_str());
    Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700));
    if (file) temporary_files_.push_back(path);
    return file;
}

void Attachment::offer_socket(const std::function<void(const std::string&, const std::string&)>& listen) {
    const AsItsUser as_user(jvm_);
    const std::string name = fmt::format(".gctap-{}-{}", getpid(), monotonic_now().count());
    if (eaccess(in_tmp("").c_str(), W_OK) != 0) {
        throw Error("process {} has no /tmp that it can write to, which a JVM needs to be attached",
                    jvm_.process.pid());
    }
    temporary_files_.push_back(in_tmp(name));
    listen(in_tmp(name), "/tmp/" + name);
}

std::string Attachment::reachable_probe(const std::string& probe) {
    const auto code = read_file(probe);
    struct stat ours {};
    if (!code || stat(probe.c_str(), &ours) != 0) throw system_failure("read " + probe);

    const AsItsUser as_user(jvm_);
    const Fd visible(open(under(root_, probe).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat its {};
    if (visible && fstat(visible.get(), &its) == 0 && its.st_dev == ours.st_dev && its.st_ino == ours.st_ino)
        return probe;
    // Always under the same name, by which the loader knows it for the library that an earlier attach loaded.
    const std::string name = fmt::format(".gctap-probe-{}-{:x}.so", jvm_.own_pid, std::hash<std::string>()(*code));
    if (write_all(create(in_tmp(name)).get(), *code) != code->size()) {
        throw system_failure(fmt::format("copy the probe into the /tmp of process {}", jvm_.process.pid()));
    }
    return "/tmp/" + name;
}

bool Attachment::connect() {
    sockaddr_un name{AF_UNIX};
    in_tmp(fmt::format(".java_pid{}", jvm_.own_pid)).copy(name.sun_path, sizeof name.sun_path - 1);
    socket_ = Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    ucred peer{};
    socklen_t size = sizeof peer;
    // Anybody can make a socket of that name.
    return ::connect(socket_.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) == 0 &&
           getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == jvm_.process.pid();
}

void Attachment::wake_listener() {
    const pid_t pid = jvm_.process.pid();
    if (!jvm_.takes_signal)
        throw Error("process {} is not ready to be attached; if it has just started, try again", pid);
    // Without this file, the JVM takes the signal as a request for a dump of its threads.
    const std::string name = fmt::format(".attach_pid{}", jvm_.own_pid);
    if (!create(in_tmp(name)) && !create(under(folder_, "/" + name))) {
        throw system_failure(fmt::format("write in the /tmp of process {}", pid));
    }
    if (kill(pid, SIGQUIT) != 0) throw system_failure(fmt::format("signal process {}", pid));
    const Ns deadline = monotonic_now() + 15s;
    for (Ns pause = 1ms; !connect(); pause = std::min<Ns>(2 * pause, 50ms)) {
        if (monotonic_now() > deadline || jvm_.process.gone()) {
            throw Error("process {} did not answer; it may be hung, or in a long pause", pid);
        }
        std::this_thread::sleep_for(pause);
    }
}

int Attachment::request(const std::string& probe, const std::string& address) {
    const std::string path = reachable_probe(probe);
    const AsItsUser as_user(jvm_);
    if (!connect()) wake_listener();
    // The protocol's version, the command, and its three arguments. The second says that the path is absolute.
    const std::string request = fmt::format("1{0}load{0}{1}{0}true{0}{2}{0}", '\0', path, address);
    if (send(socket_.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request)) {
        throw system_failure(fmt::format("talk to process {}", jvm_.process.pid()));
    }
    return socket_.get();
}

bool Attachment::read_answer() {
    std::array<char, 1024> part;
    const ssize_t size = read(socket_.get(), part.data(), part.size());
    if (size > 0) answer_.append(part.data(), size);
    if ((size > 0 && answer_.size() < 4096) || (size < 0 && errno == EAGAIN)) return false;

    const pid_t pid = jvm_.process.pid();
    std::string_view text = answer_;
    eat_until(text, '\n');
    // JDK 8 answers with the bare number.
    std::string_view code = trimmed(contains(text, "return code:") ? after(text, "return code:") : text);
    switch (eat_integer(code).value_or(-1)) {
        case connected: return true;
        case already_traced: throw Error("another gctap is tracing process {} already", pid);
        case no_answer: throw Error("the probe in process {} could not reach gctap", pid);
        case unusable_jvm: throw Error("the JVM of process {} does not report its collections to agents", pid);
        default:
            throw Error("process {} did not load the probe: {}", pid,
                        text.empty() ? "it gave no answer" : trimmed(text));
    }
}

}  // namespace gctap::hotspot
