#include "cli/tracing_child.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "cli/formats.h"
#include "cli/launch.h"
#include "cli/lineup.h"
#include "cli/module.h"
#include "cli/openj9_launch.h"
#include "cli/runtimes.h"
#include "live/server.h"
#include "system/clock.h"
#include "system/error.h"
#include "viewers/viewer_server.h"

namespace gctap {
namespace {

/// Under --wait-all, how long a process that the command has left behind may take to start a runtime.
constexpr auto time_to_start = 10s;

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

/// What the command has left running. Under --wait-all, our parent adopts these.
std::vector<Process> orphans() {
    std::vector<Process> found = Process(getppid()).children();
    std::erase_if(found, [](const Process& process) { return process.pid() == getpid(); });
    return found;
}

/// Says what is known of why nothing was traced, and what may help.
std::string why_untraced(const RunFlags& flags, std::optional<int> wait_status) {
    if (!wait_status) return "";
    if (WIFSIGNALED(*wait_status)) return fmt::format(" before it was killed by signal {}", WTERMSIG(*wait_status));
    std::string why = fmt::format(" before it exited with status {}", WEXITSTATUS(*wait_status));
    if (is_static(plain_launch(flags.command))) return why + "; it is linked statically, so it loads no probe";
    if (WEXITSTATUS(*wait_status) != 0) return why;
    if (flags.only == openj9_name) return why + "; no OpenJ9 wrote a GC log for gctap";
    if (!flags.only.empty()) why += "; --only allows " + flags.only + " alone";
    if (!flags.wait_all) why += "; if it starts one in the background, add --wait-all";
    return why + "; a runtime is found only if it inherits LD_PRELOAD and GCTAP_ADDRESS";
}

/// Null if OpenJ9 is not to be traced, or cannot be. The parent then finds no folder, and gives the JVM no option.
std::unique_ptr<openj9::LogFolder> follow_openj9(const RunFlags& flags, const std::string& socket_file, Bus& bus,
                                                 Console& console) {
    std::unique_ptr<openj9::LogFolder> logs;
    if (flags.only != openj9_name) return logs;
    try {
        module_entry<decltype(gctap_follow_openj9)>("replay", "gctap_follow_openj9")(openj9_folder(socket_file), bus,
                                                                                     console, logs);
    } catch (const Error& error) {
        console.say("{}", error.what());
    }
    return logs;
}

/// Go takes no probe, and its trace goes to the program's stderr, which is not ours to take.
bool say_how_to_trace_go(const RunFlags& flags, Console& console) {
    if (!is_go_program(plain_launch(flags.command))) return false;
    console.say(
        "{} is a Go program, which gctap reads from its log: start it with GODEBUG=gctrace=1 and 2>gc.log, then run "
        "gctap replay gc.log, with --follow while it runs",
        flags.command[0]);
    return true;
}

int trace(const RunFlags& flags, const Fd& parent, const std::string& socket_file,
          const InheritedDescriptors& inherited, Console& console) {
    Bus bus;
    Lineup lineup(bus, console, flags.config, Installation::find());
    if (!inherited.release(lineup.outputs())) console.follow_stdout();
    Loop loop;
    Server server({loop, bus, console, flags.stats}, runtimes());
    auto logs = follow_openj9(flags, socket_file, bus, console);
    TracingRequired told{false};
    const auto tell_requirement = [&] {
        if (told.required == lineup.requires_tracing()) return;
        told.required = !told.required;
        send(parent.get(), &told, sizeof told, MSG_NOSIGNAL | MSG_DONTWAIT);
    };
    TracerReady ready{};
    server.address().copy(ready.address.data(), ready.address.size() - 1);
    if (server.listen_also_at(socket_file)) {
        server.address(socket_file).copy(ready.fallback_address.data(), ready.fallback_address.size() - 1);
    }
    tell_requirement();
    send(parent.get(), &ready, sizeof ready, MSG_NOSIGNAL);

    bool began = false;
    std::optional<int> wait_status;
    const Loop::Watch parent_watch = loop.readable(parent.get(), [&] {
        CommandState state{};
        if (recv(parent.get(), &state, sizeof state, 0) != sizeof state) return loop.stop();
        began = true;
        if (!state.ended) return server.expect_status_of(state.pid);
        wait_status = state.wait_status;
        server.ended(state.pid, state.wait_status);
        if (!flags.wait_all) loop.stop();
    });
    std::optional<ViewerServer> viewers(std::in_place, loop, bus);
    Ns last_occupied = monotonic_now();
    // A service would not reach the message at its end. A launcher that is written in Go gets time to start a runtime.
    const Ns time_for_go_hint = monotonic_now() + 2s;
    std::optional<bool> is_go;
    server.after_poll = [&] {
        if (!is_go && server.traced() == 0 && monotonic_now() > time_for_go_hint)
            is_go = say_how_to_trace_go(flags, console);
        lineup.follow_edits();
        viewers->drop_finished();
        tell_requirement();
        if (logs) logs->poll();
        if (!wait_status || !server.idle() || (logs && !logs->idle())) {
            last_occupied = monotonic_now();
        } else if (orphans().empty()) {
            loop.stop();
        } else if (monotonic_now() - last_occupied > time_to_start) {
            for (const Process& process : orphans()) {
                console.say("process {} ({}) lives on, but has started no runtime in {} s", process.pid(),
                            process.command(), time_to_start.count());
            }
            loop.stop();
        }
    };
    loop.run();

    const auto alive = server.leave_all();
    if (logs) logs->poll();
    const std::int64_t traced = server.traced() + (logs ? logs->traced() : 0);
    logs.reset();
    viewers.reset();
    const bool required = lineup.requires_tracing() && !flags.fail_open;
    const bool failed = lineup.finish(flags.stats);
    for (const auto& [pid, command] : alive) {
        console.say("process {} ({}) lives on, and is no longer traced{}", pid, command,
                    flags.wait_all || !wait_status ? "" : "; --wait-all would follow it");
    }
    const bool unchecked = required && console.missing_input();
    if (unchecked && traced > 0 && wait_status == 0) console.say("{}", untraced_run_fails);
    if (!began || traced > 0) return failed || unchecked ? run_failed : 0;
    if (!(is_go ? *is_go : say_how_to_trace_go(flags, console)))
        console.say("found no runtime to trace in {}{}", flags.command[0], why_untraced(flags, wait_status));
    if (required && wait_status == 0) console.say("{}", untraced_run_fails);
    return failed || required ? run_failed : 0;
}

}  // namespace

int trace_for_parent(const RunFlags& flags, Fd parent, const std::string& socket_file,
                     const InheritedDescriptors& inherited) {
    yield_to_the_command();
    Console console(Pace::live);
    console.share_with_command();
    int status = cannot_start;
    try {
        status = trace(flags, parent, socket_file, inherited, console);
    } catch (const Error& error) {
        console.say("{}", error.what());
    } catch (const std::exception& error) {
        console.say("tracing ends here: {}", error.what());
    }
    unlink(socket_file.c_str());
    return status;
}

}  // namespace gctap
