// OpenJ9's attach protocol. Each JVM advertises itself in a common folder, and waits on a semaphore that all of them
// share. A tool leaves a port and a key in the JVM's own folder, wakes them all, and that JVM connects on loopback.
#include "runtimes/openj9/attach/attachment.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <random>
#include <thread>

#include "runtimes/shared/java/attach_result.h"
#include "system/clock.h"
#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::openj9 {
namespace {

constexpr Ns patience = 15s;

/// The last value of a system property, in the JVM's variables and then its arguments; empty if it has none.
std::string property_of(const Process& process, std::string_view name) {
    const std::string arguments = read_file(process.path("cmdline")).value_or("");
    const std::string variables = read_file(process.path("environ")).value_or("");
    const std::string start = fmt::format("-D{}=", name);
    const std::string_view text = contains(arguments, start) ? arguments : variables;
    if (!contains(text, start)) return "";
    const std::string_view value = text.substr(text.rfind(start) + start.size());
    return std::string(value.substr(0, value.find_first_of({"\0 \"", text == arguments ? 1U : 3U})));
}

/// A container has a loopback device and semaphores of its own.
class InItsNamespace {
public:
    InItsNamespace(const RunningProcess& target, const std::string& kind) {
        const Fd its(open(target.process.path("ns/" + kind).c_str(), O_RDONLY | O_CLOEXEC));
        Fd own(open(("/proc/thread-self/ns/" + kind).c_str(), O_RDONLY | O_CLOEXEC));
        struct stat theirs {};
        struct stat ours {};
        if (fstat(its.get(), &theirs) != 0 || fstat(own.get(), &ours) != 0 || theirs.st_ino == ours.st_ino) return;
        if (setns(its.get(), 0) != 0) {
            throw Error(
                "{} is in a container, which gctap may not enter; run gctap inside it, or as root with "
                "CAP_SYS_ADMIN",
                target.who);
        }
        own_ = std::move(own);
    }
    InItsNamespace(const InItsNamespace&) = delete;
    ~InItsNamespace() {
        if (own_ && setns(own_.get(), 0) != 0) std::abort();
    }

private:
    Fd own_;
};

/// The lock lasts as long as the descriptor. That is empty if the file is not there, or another has held it throughout.
Fd lock(const std::string& path, int flags, Ns deadline) {
    Fd file(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | flags, 0666));
    const struct flock whole { .l_type = F_WRLCK, .l_whence = SEEK_SET };
    while (file && fcntl(file.get(), F_SETLK, &whole) != 0) {
        if (monotonic_now() > deadline) return Fd();
        std::this_thread::sleep_for(10ms);
    }
    return file;
}

/// Wakes every JVM that has its folder in `common`, and takes back at its end the wake-ups that none has used.
class WakeUp {
public:
    WakeUp(const std::string& common, const std::vector<std::string>& jvms) {
        // A JVM that has woken waits for its lock, so that it takes no second wake-up that is meant for another.
        for (const std::string& jvm : jvms) locks_.push_back(lock(jvm + "/attachNotificationSync", 0, {}));
        constexpr int project = 0xa1;
        const key_t key = ftok((common + "/_notifier").c_str(), project);
        semaphore_ = key != -1 ? semget(key, 1, 0) : -1;
        while (posted_ < jvms.size() && change(1)) ++posted_;
    }
    WakeUp(const WakeUp&) = delete;
    ~WakeUp() {
        while (posted_ > 0 && change(-1)) --posted_;
    }

    explicit operator bool() const { return posted_ > 0; }

private:
    bool change(short by) const {
        sembuf operation{.sem_num = 0, .sem_op = by, .sem_flg = IPC_NOWAIT};
        return semop(semaphore_, &operation, 1) == 0;
    }

    std::vector<Fd> locks_;
    int semaphore_ = -1;
    std::size_t posted_ = 0;
};

bool becomes_readable(const Fd& socket, Ns within) {
    pollfd wait{socket.get(), POLLIN, 0};
    return poll(&wait, 1, static_cast<int>(within / 1ms)) == 1;
}

class OpenJ9Attachment : public Attachment {
public:
    explicit OpenJ9Attachment(const RunningProcess& target) : Attachment(target) {
        target.require_running();
        const std::string named = property_of(target.process, "com.ibm.tools.attach.directory");
        const std::string common = named.empty() ? "/tmp/.com_ibm_tools_attach" : named;
        common_ = common.starts_with('/') ? in_root(common) : under(folder_, "/" + common);
        const AsItsUser as_user(target_);
        const std::string its_line = fmt::format("\nprocessId={}\n", target.own_pid);
        for (const std::string& jvm : list_jvms()) {
            const std::string advert = jvm + "/attachInfo";
            struct stat status {};
            if (lstat(advert.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != target.user)
                continue;
            // A JVM that was killed leaves its folder behind, and a later one with that pid then takes another name.
            const Ns written = std::chrono::seconds(status.st_mtim.tv_sec) + Ns(status.st_mtim.tv_nsec);
            if (written < written_ || !contains(read_file(advert, 1 << 16).value_or(""), its_line)) continue;
            own_ = jvm;
            written_ = written;
        }
        if (!own_.empty()) return;
        if (lower_case(property_of(target.process, "com.ibm.tools.attach.enable")) == "no")
            throw Error("{} runs with -Dcom.ibm.tools.attach.enable=no; start it with `gctap run` instead", target.who);
        throw NotReady("{} does not offer itself to be attached in {}; if it has just started, try again", target.who,
                       common);
    }

    int request(const std::string& probes, const std::string& address) override {
        const std::string probe = reachable_probe(probes + "/openj9.so");
        if (contains(probe, ",")) throw Error("OpenJ9 cannot load {}, as that path has a comma", probe);
        connection_ = connect();
        const std::string command = fmt::format("ATTACH_LOADAGENTPATH({},{}){}", probe, address, '\0');
        if (send(connection_.get(), command.data(), command.size(), MSG_NOSIGNAL) != std::ssize(command))
            throw system_failure(fmt::format("talk to process {}", target_.process.pid()));
        return connection_.get();
    }

    bool read_answer() override {
        if (!receive(connection_, answer_)) return false;
        constexpr std::string_view farewell("ATTACH_DETACH", sizeof "ATTACH_DETACH");
        send(connection_.get(), farewell.data(), farewell.size(), MSG_NOSIGNAL);
        const std::string_view text = answer_.c_str();
        if (text.starts_with("ATTACH_ACK")) return true;
        throw jvmti::failure_to_load(integer_after(text, "AgentInitializationException"), target_.process.pid(), text);
    }

private:
    /// Returns whether the message is complete, or no more of it will come.
    static bool receive(const Fd& socket, std::string& message) {
        std::array<char, 1024> part;
        const ssize_t size = read(socket.get(), part.data(), part.size());
        if (size > 0) message.append(part.data(), size);
        return size > 0 ? message.find('\0') != std::string::npos || message.size() > 4096
                        : size == 0 || errno != EAGAIN;
    }

    std::vector<std::string> list_jvms() const {
        std::vector<std::string> jvms;
        for (const std::string& name : list_folder(common_)) {
            if (!name.starts_with('_') && !name.starts_with('.')) jvms.push_back(common_ + "/" + name);
        }
        return jvms;
    }

    /// Returns its port.
    static int listen_on_loopback(const Fd& listener) {
        sockaddr_in name{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        socklen_t size = sizeof name;
        auto* address = reinterpret_cast<sockaddr*>(&name);
        if (bind(listener.get(), address, size) != 0 || listen(listener.get(), 8) != 0 ||
            getsockname(listener.get(), address, &size) != 0) {
            throw system_failure("listen on the loopback device, by which OpenJ9 is attached");
        }
        return ntohs(name.sin_port);
    }

    Fd connect() {
        const pid_t pid = target_.process.pid();
        const InItsNamespace network(target_, "net");
        const InItsNamespace semaphores(target_, "ipc");
        const AsItsUser as_user(target_);
        const Ns deadline = monotonic_now() + patience;
        const Fd turn = lock(common_ + "/_attachlock", O_CREAT, deadline);
        if (!turn) throw Error("process {} cannot be attached now, as another tool holds OpenJ9's attach lock", pid);
        // It is the lock of every user's tools, whatever our umask.
        fchmod(turn.get(), 0666);

        const Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        std::random_device random;
        const std::string key = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
        const std::string reply = fmt::format("{}\n{}\n", key, listen_on_loopback(listener));
        if (write_all(create(own_ + "/replyInfo").get(), reply) != reply.size())
            throw system_failure(fmt::format("write in the attach folder of process {}", pid));
        const WakeUp wake_up(common_, list_jvms());
        if (!wake_up) throw system_failure(fmt::format("wake process {} by OpenJ9's semaphore", pid));
        while (monotonic_now() < deadline && !target_.process.gone()) {
            if (!becomes_readable(listener, 100ms)) continue;
            // Any user can connect to the port, but only the JVM's can have read the key.
            Fd peer(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
            std::string greeting;
            while (peer && monotonic_now() < deadline && becomes_readable(peer, 5s) && !receive(peer, greeting))
                continue;
            if (!greeting.starts_with("ATTACH_CONNECTED " + key + " ")) continue;
            unlink((own_ + "/replyInfo").c_str());
            return peer;
        }
        throw Error("process {} did not answer; it may be hung, or in a long pause", pid);
    }

    Fd folder_{open(target_.process.path("cwd").c_str(), O_PATH | O_CLOEXEC)};
    std::string common_;
    std::string own_;  ///< the JVM's folder in it
    Ns written_{};     ///< when the JVM advertised itself there
    Fd connection_;
};

}  // namespace

bool is_in(std::string_view maps) { return contains(maps, "/libj9vm"); }

std::unique_ptr<Attachment> prepare_attachment(const RunningProcess& target) {
    return std::make_unique<OpenJ9Attachment>(target);
}

}  // namespace gctap::openj9
