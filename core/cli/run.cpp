// The process that the user started. It loads no plugin, and owns signals and the exit status.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <gctap/text.hpp>
#include <random>

#include "cli/launch.h"
#include "cli/parent_link.h"
#include "cli/tracing_child.h"
#include "output/inherited.h"
#include "samplers/memory_limits.h"
#include "system/clock.h"
#include "system/error.h"

namespace gctap {
namespace {

/// How long the tracing child may take to start, and to finish its reports.
constexpr auto tracer_timeout = 20s;

void complain(const std::string& text) { write_all(STDERR_FILENO, "gctap: " + printable(text) + "\n"); }

sigset_t set_of(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

/// Does to this process what the signal does by default.
void take_default_action(int signal) {
    const auto handler = std::signal(signal, SIG_DFL);
    const sigset_t set = set_of(signal);
    kill(getpid(), signal);
    sigprocmask(SIG_UNBLOCK, &set, nullptr);
    sigprocmask(SIG_BLOCK, &set, nullptr);
    std::signal(signal, handler);
}

std::string name_socket_file() {
    const char* folder = std::getenv("TMPDIR");
    std::random_device random;
    return fmt::format("{}/gctap-{:08x}{:08x}", folder != nullptr && *folder == '/' ? folder : "/tmp", random(),
                       random());
}

class Parent {
public:
    explicit Parent(RunFlags flags) : flags_(std::move(flags)), child_handler_(std::signal(SIGCHLD, SIG_DFL)) {
        sigfillset(&all_signals_);
        sigprocmask(SIG_BLOCK, &all_signals_, &given_mask_);
    }

    int run() {
        if (!start_tracer()) {
            unlink(socket_file_.c_str());
            if (!flags_.fail_open) return cannot_start;
            complain("running the command untraced");
            return cannot_run(exec_command(prepare_exec(plain_launch(flags_.command)).data()));
        }
        const Launch launch =
            traced_launch(flags_.command, ready_->address.data(), ready_->fallback_address.data(), flags_.only);
        for (const std::string& note : launch.notes) complain(note);
        // What the command leaves in the background then becomes our child, where the tracing child can find it.
        if (flags_.wait_all) prctl(PR_SET_CHILD_SUBREAPER, 1);
        if (start_command(launch)) send_state({command_, false, 0});
        inherited_.release();
        const MemoryLimits memory{Process(getpid())};
        const auto earlier_kills = memory.oom_kills();
        while (!command_status_) handle_signal(std::nullopt);
        finish_tracer();
        // The kernel kills the tracing child before the command, and then no plugin is left to report that.
        const std::int64_t kills = earlier_kills ? memory.oom_kills().value_or(0) - *earlier_kills : 0;
        if (tracer_status_ == SIGKILL && kills > 0) {
            complain(fmt::format("during the run, the kernel killed {} {} for lack of memory", kills,
                                 kills == 1 ? "process" : "processes"));
            if (const std::string account = last_account_.text(); !account.empty()) complain(account);
        }
        unlink(socket_file_.c_str());

        if (WIFSIGNALED(*command_status_)) {
            const rlimit no_core{};
            setrlimit(RLIMIT_CORE, &no_core);
            take_default_action(WTERMSIG(*command_status_));
            return 128 + WTERMSIG(*command_status_);  // Process 1 cannot be killed.
        }
        return *command_status_ != 0 ? WEXITSTATUS(*command_status_) : judge_run();
    }

private:
    /// The status of a run whose command has succeeded.
    int judge_run() const {
        if (WIFEXITED(tracer_status_) && WEXITSTATUS(tracer_status_) == run_failed) return 1;
        if (tracer_status_ == 0 || !tracing_required_ || flags_.fail_open) return 0;
        complain(std::string(untraced_run_fails));
        return 1;
    }

    /// Takes one message of the child's. Returns false if there is none.
    bool receive() {
        TracerReady message{};
        const ssize_t size = recv(socket_.get(), &message, sizeof message, MSG_DONTWAIT);
        if (size == sizeof message) ready_ = message;
        if (size == sizeof(TracingRequired)) tracing_required_ = message.address[0] != 0;
        // A child that died with messages of ours unread causes this error once, ahead of its own messages.
        return size > 0 || (size < 0 && errno == ECONNRESET);
    }

    /// Returns false if the child failed, which it has then said.
    bool start_tracer() {
        std::array<int, 2> ends{};
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return failure("make a socket");
        // The user may have closed a standard stream, and ours must not take its number.
        const auto moved = [](int fd) { return Fd(fcntl(Fd(fd).get(), F_DUPFD_CLOEXEC, 3)); };
        socket_ = moved(ends[0]);
        Fd theirs = moved(ends[1]);
        tracer_ = fork();
        if (tracer_ < 0) return failure("start a process");
        if (tracer_ == 0) {
            socket_ = Fd();
            // The end of a process unloads plugins and runs their static destructors, which only risks a hang.
            _exit(trace_for_parent(flags_, std::move(theirs), socket_file_, inherited_, last_account_));
        }
        theirs = Fd();

        pollfd ready{socket_.get(), POLLIN, 0};
        do {
            if (ready_) return true;
            if (poll(&ready, 1, static_cast<int>(tracer_timeout / 1ms)) != 1) {
                complain("the plugins took too long to start");
                kill(tracer_, SIGKILL);
            }
        } while (receive());
        waitpid(std::exchange(tracer_, 0), &tracer_status_, 0);
        report_tracer_death();
        return false;
    }

    static bool failure(const std::string& what) {
        complain(system_failure(what).what());
        return false;
    }

    /// Returns errno if it fails.
    int exec_command(char* const* argv) const {
        std::signal(SIGCHLD, child_handler_);
        sigprocmask(SIG_SETMASK, &given_mask_, nullptr);
        execvp(argv[0], argv);
        return errno;
    }

    static int status_for(int exec_error) { return exec_error == ENOENT ? 127 : 126; }

    int cannot_run(int error) const {
        complain(fmt::format("cannot run {}: {}", flags_.command[0], std::strerror(error)));
        return status_for(error);
    }

    // fork() would add half a millisecond to every start, and posix_spawn() runs no script that lacks a #! line.
    bool start_command(const Launch& launch) {
        const std::vector<char*> argv = prepare_exec(launch);
        volatile int error = 0;
        const pid_t child = vfork();
        if (child == 0) {
            error = exec_command(argv.data());
            _exit(status_for(error));
        }
        if (child < 0) throw system_failure("start the command");
        command_ = child;
        if (error != 0) cannot_run(error);
        return began_ = error == 0;
    }

    void send_state(const CommandState& state) const {
        send(socket_.get(), &state, sizeof state, MSG_NOSIGNAL | MSG_DONTWAIT);
    }

    /// Returns false on a timeout.
    bool handle_signal(std::optional<Ns> timeout) {
        siginfo_t signal{};
        const Ns wait = std::max(Ns{}, timeout.value_or(Ns{}));
        const timespec limit{wait / 1s, (wait % 1s).count()};
        if (sigtimedwait(&all_signals_, &signal, timeout ? &limit : nullptr) < 0) return errno != EAGAIN;
        if (signal.si_signo == SIGCHLD) {
            reap();
        } else if (command_status_) {
            if (signal.si_signo == SIGINT || signal.si_signo == SIGTERM || signal.si_signo == SIGHUP) socket_ = Fd();
        } else if (is_ours_alone(signal)) {
            kill(command_, signal.si_signo);
        }
        return true;
    }

    /// The terminal signals the whole process group, but on hanging up only the leader of its session.
    bool is_ours_alone(const siginfo_t& signal) const {
        if (signal.si_code > 0)
            return (signal.si_signo == SIGHUP || signal.si_signo == SIGCONT) && getsid(0) == getpid();
        return signal.si_pid != command_ && signal.si_pid != getpid();
    }

    /// As process 1, this also reaps orphans.
    void reap() {
        int status = 0;
        for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
            if (WIFSTOPPED(status)) {
                // The shell must see its job stop. A SIGSTOP is meant for that one process.
                if (pid == command_ && WSTOPSIG(status) != SIGSTOP) take_default_action(WSTOPSIG(status));
            } else if (pid == command_) {
                command_status_ = status;
            } else if (pid == tracer_) {
                tracer_ = 0;
                tracer_status_ = status;
            }
        }
    }

    void finish_tracer() {
        while (receive()) continue;
        if (began_) {
            send_state({command_, true, *command_status_});
        } else {
            socket_ = Fd();
        }
        if (tracer_ != 0) kill(tracer_, SIGCONT);
        while (tracer_ != 0 && flags_.wait_all && socket_) handle_signal(std::nullopt);
        const Ns deadline = monotonic_now() + tracer_timeout;
        while (tracer_ != 0) {
            if (!handle_signal(deadline - monotonic_now())) kill(tracer_, SIGKILL);
        }
        report_tracer_death();
    }

    // Only once the command has ended, as a full stderr would keep us from passing its signals on.
    void report_tracer_death() const {
        if (!WIFSIGNALED(tracer_status_)) return;
        complain(fmt::format("the tracing process died ({}), so its reports are incomplete",
                             strsignal(WTERMSIG(tracer_status_))));
    }

    RunFlags flags_;
    InheritedDescriptors inherited_;
    LastAccount last_account_;
    sighandler_t child_handler_;
    sigset_t all_signals_{};
    sigset_t given_mask_{};
    Fd socket_;
    std::string socket_file_ = name_socket_file();
    std::optional<TracerReady> ready_;
    bool tracing_required_ = false;
    pid_t tracer_ = 0;
    int tracer_status_ = 0;
    pid_t command_ = 0;
    bool began_ = false;
    std::optional<int> command_status_;
};

}  // namespace

int run_command(RunFlags flags) {
    flags.config.default_output = "stderr";
    return Parent(std::move(flags)).run();
}

}  // namespace gctap
