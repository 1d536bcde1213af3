#include "host/attach_worker.h"

#include <fcntl.h>
#include <gctap/source.h>
#include <grp.h>
#include <poll.h>
#include <spawn.h>

#include <array>
#include <csignal>

#include "live/server.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

using Kind = AttachWorker::Kind;

constexpr int parent_socket = STDIN_FILENO;
constexpr int seconds_to_answer = 60;

struct Message {
    Kind kind{};
    std::array<char, 511> text{};

    std::string string() const { return {text.data(), strnlen(text.data(), text.size())}; }
};

void send_message(int socket, Kind kind, std::string_view text = "", int descriptor = -1) {
    Message message{kind};
    text.copy(message.text.data(), message.text.size());
    gctap_pass(socket, 1, &message, sizeof message, &descriptor);
}

/// Root's own groups would open files that the process's user may not.
void take_groups_of(const RunningProcess& target) {
    std::vector<gid_t> groups;
    std::string_view listed = target.status_line("Groups");
    while (const auto group = eat_integer(listed)) groups.push_back(static_cast<gid_t>(*group));
    // A user namespace can forbid the call, and then all its processes have the same groups.
    if (geteuid() == 0) setgroups(groups.size(), groups.data());
}

void load_probe(Attachment& attachment, const RunningProcess& target, const std::string& token) {
    std::string address;
    attachment.offer_socket([&](const std::string& ours, const std::string& its) {
        const Fd listener = Server::listening_socket(ours);
        if (!listener) throw system_failure(fmt::format("make a socket in the /tmp of {}", target.who));
        send_message(parent_socket, Kind::listener, "", listener.get());
        address = token + its;
    });
    std::array<pollfd, 2> waited{
        {{attachment.request(Installation::find().probes, address), POLLIN, 0}, {parent_socket, POLLIN, 0}}};
    do {
        if (poll(waited.data(), waited.size(), seconds_to_answer * 1000) <= 0 || waited[1].revents != 0)
            throw Error("{} did not answer", target.who);
    } while (!attachment.read_answer());
}

void attach(std::span<const Runtime> runtimes, pid_t pid, std::int64_t start_ticks) {
    const RunningProcess target(pid);
    const Attach* runtime = attach_for(runtimes, target.maps);
    if (runtime == nullptr || target.process.start_ticks() != start_ticks) throw Error("{} has ended", target.who);
    take_groups_of(target);
    const std::string title = runtime->title != nullptr ? runtime->title(target) : "";
    send_message(parent_socket, Kind::title, title.empty() ? target.process.command() : title);
    Message token;
    if (recv(parent_socket, &token, sizeof token, 0) != sizeof token) return;
    load_probe(*runtime->prepare(target), target, token.string());
    send_message(parent_socket, Kind::attached);
}

}  // namespace

const Attach* attach_for(std::span<const Runtime> runtimes, std::string_view maps) {
    for (const Runtime& runtime : runtimes) {
        if (runtime.attach.is_in != nullptr && runtime.attach.is_in(maps)) return &runtime.attach;
    }
    return nullptr;
}

int run_attach_worker(std::span<const Runtime> runtimes, std::span<const std::string> arguments) {
    // It ends when its parent does, and a signal would leave files behind. The alarm is for a file that never answers.
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(signal, SIG_IGN);
    alarm(2 * seconds_to_answer);
    if (arguments.size() != 2) throw Error("{} is for gctap's own use", attach_worker_command);
    try {
        attach(runtimes, std::stoi(arguments[0]), std::stoll(arguments[1]));
    } catch (const NotReady& error) {
        send_message(parent_socket, Kind::not_ready, error.what());
    } catch (const Error& error) {
        send_message(parent_socket, Kind::refused, error.what());
    }
    return 0;
}

AttachWorker::AttachWorker(const Process& process) {
    const auto failure = [&] { return system_failure(fmt::format("start an attach to process {}", process.pid())); };
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw failure();
    socket_ = Fd(ends[0]);
    const Fd theirs(ends[1]);
    const std::string program = Installation::find().program;
    const std::string pid = std::to_string(process.pid());
    const std::string start_ticks = std::to_string(process.start_ticks().value_or(0));
    const std::array<const char*, 5> words{"gctap", attach_worker_command, pid.c_str(), start_ticks.c_str(), nullptr};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, theirs.get(), parent_socket);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    const int error = posix_spawn(&pid_, program.c_str(), &files, nullptr, const_cast<char**>(words.data()), environ);
    posix_spawn_file_actions_destroy(&files);
    errno = error;
    if (error != 0) throw failure();
}

AttachWorker::Report AttachWorker::receive() {
    Message message;
    int descriptor = -1;
    if (gctap_pass(socket_.get(), 0, &message, sizeof message, &descriptor) == 0)
        return {Kind::refused, "the attach did not finish", Fd()};
    return {message.kind, message.string(), Fd(descriptor)};
}

void AttachWorker::proceed(const std::string& token) { send_message(socket_.get(), Kind::title, token); }

}  // namespace gctap
