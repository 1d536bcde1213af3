#include "compare/runner.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "samplers/process.h"
#include "system/error.h"
#include "system/files.h"

namespace gctap::compare {
namespace {

constexpr auto time_to_end = 3s;

Ns duration_of(const timeval& time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

bool is_ignored(int signal) {
    struct sigaction action {};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

/// Reaps every child that has ended, as init would have. Returns whether `child` is among them.
bool reap(pid_t child, int* status, rusage* usage) {
    for (pid_t ended = 0; (ended = wait4(-1, status, WNOHANG, usage)) > 0;) {
        if (ended == child) return true;
    }
    return false;
}

}  // namespace

Runner::Runner()
    : program_(Installation::find().program),
      folder_(std::filesystem::absolute(std::filesystem::temp_directory_path() / "gctap-XXXXXX")),
      child_handler_(std::signal(SIGCHLD, SIG_DFL)) {
    if (mkdtemp(folder_.data()) == nullptr) throw system_failure("make the folder " + folder_);
    sigemptyset(&signals_);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGPIPE}) sigaddset(&signals_, signal);
    // Under nohup, the work goes on.
    if (!is_ignored(SIGHUP)) sigaddset(&signals_, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals_, &given_mask_);
    // What a job leaves behind then becomes our child, even if it has made a session of its own.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (const Process& child : Process(getpid()).children()) inherited_.insert(child.pid());
}

Runner::~Runner() {
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
    std::signal(SIGCHLD, child_handler_);
    sigprocmask(SIG_SETMASK, &given_mask_, nullptr);
}

void Runner::become(const Job& job) const {
    // In a session of its own, all that the child starts can be stopped together, and cannot wait for the terminal.
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    const auto redirect = [](int stream, const std::string& file, int flags) {
        if (dup2(open(file.c_str(), flags | O_CLOEXEC, 0600), stream) < 0) _exit(126);
    };
    if (!job.has_input) redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, path(job.output), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
    redirect(STDERR_FILENO, path(job.errors), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
    for (const auto& [name, value] : job.environment) setenv(name.c_str(), value.c_str(), 1);
    std::vector<char*> arguments{const_cast<char*>(program_.c_str())};
    for (const std::string& argument : job.arguments) arguments.push_back(const_cast<char*>(argument.c_str()));
    arguments.push_back(nullptr);
    sigprocmask(SIG_SETMASK, &given_mask_, nullptr);
    execv(arguments[0], arguments.data());
    write_all(STDERR_FILENO, system_failure("run " + program_).what());
    _exit(126);
}

int Runner::next_signal(std::optional<Ns> deadline) const {
    for (;;) {
        const Ns wait = std::max(Ns{}, deadline.value_or(Ns{}) - monotonic_now());
        const timespec limit{wait / 1s, (wait % 1s).count()};
        const int signal = sigtimedwait(&signals_, nullptr, deadline ? &limit : nullptr);
        if (signal > 0 || errno == EAGAIN) return std::max(signal, 0);
    }
}

void Runner::stop(pid_t child, int signal) const {
    // The child may not have made its session yet.
    if (kill(-child, signal) != 0) kill(child, signal);
    const Ns deadline = monotonic_now() + time_to_end;
    siginfo_t ended{};
    while (ended.si_pid == 0 && next_signal(deadline) == SIGCHLD) {
        waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT);
    }
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
}

int Runner::end_orphans() const {
    const Ns deadline = monotonic_now() + time_to_end;
    std::set<pid_t> asked;
    int interruption = 0;
    // The end of one orphan makes orphans of its children. One that cannot be killed must not hold us for ever.
    while (monotonic_now() < deadline + time_to_end) {
        bool any = false;
        for (const Process& orphan : Process(getpid()).children()) {
            if (inherited_.contains(orphan.pid()) || getsid(orphan.pid()) == getsid(0)) continue;
            const int polite = asked.insert(orphan.pid()).second ? SIGTERM : 0;
            any = kill(orphan.pid(), monotonic_now() < deadline ? polite : SIGKILL) == 0 || any;
        }
        if (!any) break;
        if (const int signal = next_signal(monotonic_now() + 100ms); signal != 0 && signal != SIGCHLD)
            interruption = signal;
    }
    reap(0, nullptr, nullptr);
    return interruption;
}

Outcome Runner::run(const Job& job) {
    const Ns began = monotonic_now();
    const pid_t child = fork();
    if (child < 0) throw system_failure("start a process");
    if (child == 0) become(job);

    Outcome outcome;
    rusage usage{};
    int signal = 0;
    do {
        signal = next_signal(job.time_limit ? std::optional(began + *job.time_limit) : std::nullopt);
    } while (signal == SIGCHLD && !reap(child, &outcome.status, &usage));
    if (signal != SIGCHLD) stop(child, signal == SIGINT ? SIGINT : SIGTERM);
    outcome.timed_out = signal == 0;
    outcome.elapsed = monotonic_now() - began;
    if (const int later = end_orphans(); later != 0) signal = later;
    if (signal != 0 && signal != SIGCHLD) throw Interrupted{signal};
    outcome.cpu = duration_of(usage.ru_utime) + duration_of(usage.ru_stime);
    outcome.max_resident_bytes = std::int64_t{usage.ru_maxrss} * 1024;
    return outcome;
}

}  // namespace gctap::compare
