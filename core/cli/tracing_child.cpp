#include "cli/tracing_child.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>

#include "cli/lineup.h"
#include "cli/runtimes.h"
#include "live/server.h"

namespace gctap {
namespace {

void yield_to_the_command() {
    // The parent owns signals. This process outlasts them to finish its reports, and ends when the parent says so.
    for (int signal = 1; signal < NSIG; ++signal) {
        const bool fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
        std::signal(signal, fault || signal == SIGCHLD ? SIG_DFL : SIG_IGN);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    write_all(Fd(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)).get(), "1000");
    // A batch process keeps its share of the CPUs, but does not push a GC worker aside each time that it wakes.
    const sched_param no_priority{};
    sched_setscheduler(0, SCHED_BATCH, &no_priority);
    // Each traced process takes a few dozen descriptors.
    rlimit files{};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int trace(const RunFlags& flags, const Fd& parent, Console& console) {
    Bus bus;
    Lineup lineup(bus, console, flags.config, Installation::find());
    Loop loop;
    Server server({loop, bus, console, flags.stats}, runtimes());
    const std::string address = server.address();
    send(parent.get(), address.data(), address.size(), MSG_NOSIGNAL);

    bool began = false;
    bool ended = false;
    const Loop::Watch parent_watch = loop.readable(parent.get(), [&] {
        CommandState state{};
        if (recv(parent.get(), &state, sizeof state, 0) != sizeof state) return loop.stop();
        began = true;
        ended = state.ended;
        if (!ended) return server.expect_status_of(state.pid);
        server.ended(state.pid, state.wait_status);
        if (!flags.wait_all) loop.stop();
    });
    server.after_poll = [&] {
        lineup.follow_edits();
        if (ended && server.idle()) loop.stop();
    };
    loop.run();

    const std::vector<Process> alive = server.leave_all();
    const bool failed = lineup.finish(flags.stats);
    for (const Process& process : alive) {
        console.say("process {} ({}) lives on, and is no longer traced{}", process.pid(), process.command(),
                    flags.wait_all || !ended ? "" : "; --wait-all would follow it");
    }
    if (began && server.traced() == 0) {
        console.say(
            "found no runtime to trace in {}; one that is linked statically, or started with a cleared "
            "environment, cannot be seen",
            flags.command[0]);
    }
    return failed ? run_failed : 0;
}

}  // namespace

int trace_for_parent(const RunFlags& flags, Fd parent) {
    yield_to_the_command();
    Console console(Pace::live);
    try {
        return trace(flags, parent, console);
    } catch (const std::exception& error) {
        console.say("{}", error.what());
        return cannot_start;
    }
}

}  // namespace gctap
