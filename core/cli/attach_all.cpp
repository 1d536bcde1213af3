#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>

#include <csignal>

#include "cli/commands.h"
#include "cli/lineup.h"
#include "cli/runtimes.h"
#include "host/host_agent.h"
#include "viewers/viewer_server.h"

namespace gctap {
namespace {

void prepare_for_many_processes() {
    std::signal(SIGPIPE, SIG_IGN);
    // Each thread of a plugin's server would otherwise keep the memory of its largest answer.
    mallopt(M_ARENA_MAX, 1);
    // Waking up then does not push a GC worker aside.
    const sched_param no_priority{};
    if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &no_priority);
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

/// It is read even with -t, and it is chosen once, so that neither a flag nor a deleted file selects more processes.
std::string usual_config(const Installation& installation) {
    const std::string local = installation.configs + "/host.yaml";
    return access(local.c_str(), F_OK) == 0 || errno != ENOENT ? local : installation.data + "/host.yaml";
}

/// Returns whether any process was traced.
bool follow_host(const AttachFlags& flags, Bus& bus, Console& console, Lineup& lineup) {
    Loop loop;
    const Loop::Watch signals = loop.signalled({SIGINT, SIGTERM, SIGHUP}, [&] { loop.stop(); });
    const Loop::Watch end = flags.duration ? loop.at(monotonic_now() + *flags.duration, [&] { loop.stop(); }) : nullptr;
    const Session::Services services{loop, bus, console, flags.stats, host_effort};
    Server server(services, adapter_named, Server::ByInvitation());
    HostAgent agent(services, server, runtimes());
    ViewerServer viewers(loop, bus, [&](pid_t pid) { return server.session_of(pid); });
    viewers.is_relayed = [&](pid_t pid) { return agent.has_joined(pid); };
    server.after_poll = [&] {
        lineup.follow_edits();
        viewers.drop_finished();
        agent.poll(lineup.selection());
    };
    console.say("following the processes of this {}{}", geteuid() == 0 ? "host" : "user; root can follow them all",
                flags.duration ? "" : "; Ctrl-C detaches");
    loop.run();
    server.leave_all();
    const bool has_joined_any = agent.leave_joined();
    return server.traced() > 0 || has_joined_any;
}

}  // namespace

int attach_all_command(AttachFlags flags) {
    prepare_for_many_processes();
    const Installation installation = Installation::find();
    if (flags.config.file.empty()) flags.config.file = usual_config(installation);
    Console console(Pace::live);
    Bus bus;
    Lineup lineup(bus, console, flags.config, installation);
    const bool untraced = !follow_host(flags, bus, console, lineup) && lineup.requires_tracing();
    if (untraced) console.say("no process was traced, so there is nothing to judge");
    return lineup.finish(flags.stats) || untraced ? 1 : 0;
}

}  // namespace gctap
