#include "viewers/other_gctap.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/syscall.h>

#include <array>

#include "system/clock.h"
#include "system/sockets.h"
#include "viewers/viewer_client.h"

namespace gctap {
namespace {

constexpr Ns between_questions = 2s;
/// Most processes of that name are no tracing gctap, and one that is listens as soon as its plugins have loaded.
constexpr int most_looks = 6;
constexpr std::size_t most_processes = 1024;

/// An abstract name is known only to the sockets that were made in its network namespace.
Fd socket_beside(const Process& process) {
    const auto make = [] { return Fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); };
    if (process.shares_our_namespace("net")) return make();
    const Fd ours(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
    const Fd its(open(process.path("ns/net").c_str(), O_RDONLY | O_CLOEXEC));
    // The first call shows that we will be let back.
    if (setns(ours.get(), CLONE_NEWNET) != 0 || setns(its.get(), CLONE_NEWNET) != 0) return Fd();
    Fd made = make();
    if (setns(ours.get(), CLONE_NEWNET) != 0) std::abort();
    return made;
}

/// seteuid() would change the user of the plugins' threads too.
bool set_user_of_thread(uid_t user) { return syscall(SYS_setresuid, -1, user, -1) == 0; }

}  // namespace

// In a user namespace, root is a stranger, so we come as that gctap's own user.
Fd OtherGctap::connect_to(const std::string& name) const {
    Fd socket = socket_beside(process_);
    const bool switched =
        geteuid() == 0 && !process_.shares_our_namespace("user") && set_user_of_thread(process_.user().value_or(0));
    const bool connected = connect_to_name(socket, name);
    if (switched && !set_user_of_thread(0)) std::abort();
    return connected && peer_of(socket).pid == process_.pid() ? std::move(socket) : Fd();
}

Fd OtherGctap::ask(const viewers::Request& request) const {
    Fd socket = connect_to(name_);
    const std::string message = viewers::to_message(request);
    return send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL) >= 0 ? std::move(socket) : Fd();
}

// Processes of several pid namespaces can have names that begin alike.
void OtherGctap::look_for_socket() {
    const std::string beginning = fmt::format("{}{}-", viewers::socket_prefix, process_.own_pid());
    int tries_left = 64;
    for (const std::string& name : running_gctaps(process_.path("net/unix"))) {
        if (name.starts_with(beginning) && tries_left-- > 0 && connect_to(name)) name_ = name;
    }
}

std::vector<OtherGctap::Traced> OtherGctap::poll(Ns now) {
    if (question_) return read_answer() ? believe_answer() : std::vector<Traced>();
    if (now < next_question_) return {};
    if (name_.empty()) {
        next_question_ = ++looks_ < most_looks ? now + (1 << looks_) * 500ms : Ns::max();
        look_for_socket();
        if (name_.empty()) return {};
    }
    next_question_ = now + between_questions;
    question_ = ask({});
    return {};
}

/// Returns whether it is complete.
bool OtherGctap::read_answer() {
    std::array<char, viewers::most_message_bytes> message;
    for (std::size_t count = 0; count < most_processes && answer_.size() < most_processes; ++count) {
        const ssize_t size = recv(question_.get(), message.data(), message.size(), MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN) return false;
        const auto status =
            size > 0 ? viewers::status_in({message.data(), static_cast<std::size_t>(size)}) : std::nullopt;
        if (!status) break;
        answer_[status->pid] = status->title;
    }
    question_ = Fd();
    return true;
}

/// By the pids that it knows the processes of its namespace by.
std::map<std::int64_t, pid_t> OtherGctap::our_pids() const {
    std::map<std::int64_t, pid_t> pids;
    if (process_.shares_our_namespace("pid")) {
        for (const auto& [pid, title] : answer_) pids[pid] = static_cast<pid_t>(pid);
        return pids;
    }
    const auto its = process_.namespace_of("pid");
    for (const Process& each : Process::all()) {
        if (each.namespace_of("pid") == its) pids[each.own_pid()] = each.pid();
    }
    return pids;
}

std::vector<OtherGctap::Traced> OtherGctap::believe_answer() {
    if (answer_ != last_answer_) {
        believed_.clear();
        const auto user = process_.user();
        for (const auto& [its, ours] : our_pids()) {
            // Anybody can listen under such a name, so only root, or a process's own user, is believed about it.
            if (answer_.contains(its) && user && (user == 0 || user == Process(ours).user()))
                believed_.push_back({ours, its, answer_.at(its)});
        }
    }
    last_answer_ = std::exchange(answer_, {});
    return believed_;
}

}  // namespace gctap
