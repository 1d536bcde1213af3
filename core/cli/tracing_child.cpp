#include "cli/tracing_child.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include <csignal>

#include "cli/lineup.h"
#include "cli/orphan_wait.h"
#include "cli/parent_link.h"
#include "cli/runtimes.h"
#include "cli/untraced_notice.h"
#include "live/server.h"
#include "system/error.h"
#include "viewers/viewer_server.h"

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

/// What became of the command's processes.
struct Traced {
    std::int64_t count = 0;
    std::map<pid_t, std::string> alive;  ///< the command of each that lives on
};

class TracingChild {
public:
    TracingChild(const RunFlags& flags, ParentLink& parent, Console& console)
        : flags_(flags),
          parent_(parent),
          console_(console),
          lineup_(bus_, console, flags.config, Installation::find()) {}

    /// Returns the exit status.
    int run(const std::string& socket_file, const InheritedDescriptors& inherited, const LastAccount& last_account) {
        if (!inherited.release(lineup_.outputs())) console_.follow_stdout();
        Tracer& keeper = bus_.add(std::make_unique<LastAccountTracer>(last_account));
        const Traced traced = trace(socket_file);
        bus_.remove(keeper);
        return finish(traced);
    }

private:
    /// Feeds the bus until the run is over.
    Traced trace(const std::string& socket_file) {
        Loop loop;
        Server server({loop, bus_, console_, flags_.stats}, adapter_named);
        parent_.tell_requirement(lineup_.requires_tracing());
        parent_.tell_ready(server.address(), server.listen_also_at(socket_file) ? server.address(socket_file) : "");
        const Loop::Watch parent_watch = loop.readable(parent_.descriptor(), [&] {
            if (!follow_command(server)) loop.stop();
        });
        ViewerServer viewers(loop, bus_, [&](pid_t pid) { return server.session_of(pid); });
        OrphanWait orphans;
        server.after_poll = [&] {
            if (server.traced() == 0) untraced_.still_nothing();
            lineup_.follow_edits();
            viewers.drop_finished();
            parent_.tell_requirement(lineup_.requires_tracing());
            const bool occupied = !parent_.wait_status() || !server.idle();
            if (orphans.is_over(occupied, console_)) loop.stop();
        };
        loop.run();

        Traced traced{.alive = server.leave_all()};
        traced.count = server.traced();
        return traced;
    }

    /// Takes the parent's next message. Returns whether tracing goes on.
    bool follow_command(Server& server) {
        const auto command = parent_.receive();
        if (!command) return false;
        if (command->ended) {
            server.ended(command->pid, command->wait_status);
        } else {
            server.expect_status_of(command->pid);
        }
        return !command->ended || flags_.wait_all;
    }

    /// Has the plugins write their reports, says what they could not see, and returns the exit status.
    int finish(const Traced& traced) {
        const bool required = lineup_.requires_tracing() && !flags_.fail_open;
        const bool failed = lineup_.finish(flags_.stats);
        const std::optional<int> wait_status = parent_.wait_status();
        for (const auto& [pid, command] : traced.alive) {
            console_.say("process {} ({}) lives on, and is no longer traced{}", pid, command,
                         flags_.wait_all || !wait_status ? "" : "; --wait-all would follow it");
        }
        const bool found_nothing = parent_.command_began() && traced.count == 0;
        if (found_nothing) untraced_.at_end(wait_status);
        const bool unchecked = required && (found_nothing || console_.missing_input());
        if (unchecked && wait_status == 0) console_.say("{}", untraced_run_fails);
        return failed || unchecked ? run_failed : 0;
    }

    const RunFlags& flags_;
    ParentLink& parent_;
    Console& console_;
    Bus bus_;
    Lineup lineup_;
    UntracedNotice untraced_{flags_, console_};
};

}  // namespace

int trace_for_parent(const RunFlags& flags, Fd parent, const std::string& socket_file,
                     const InheritedDescriptors& inherited, const LastAccount& last_account) {
    yield_to_the_command();
    Console console(Pace::live);
    console.share_with_command();
    ParentLink link(std::move(parent));
    int status = cannot_start;
    try {
        status = TracingChild(flags, link, console).run(socket_file, inherited, last_account);
    } catch (const Error& error) {
        console.say("{}", error.what());
    } catch (const std::exception& error) {
        console.say("tracing ends here: {}", error.what());
    }
    unlink(socket_file.c_str());
    return status;
}

}  // namespace gctap
