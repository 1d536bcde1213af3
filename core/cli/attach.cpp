#include <csignal>
#include <gctap/text.hpp>

#include "cli/commands.h"
#include "cli/lineup.h"
#include "cli/runtimes.h"
#include "host/attach_worker.h"
#include "live/server.h"
#include "system/clock.h"
#include "system/error.h"
#include "viewers/progress_tracer.h"
#include "viewers/viewer_client.h"
#include "viewers/viewer_server.h"

namespace gctap {
namespace {

bool takes_attach(std::string_view maps) { return attach_for(runtimes(), maps) != nullptr; }

/// Sends the process nothing yet. Throws Error with the reason if it cannot be attached.
std::unique_ptr<Attachment> attachment_to(pid_t pid) {
    const RunningProcess target(pid);
    if (const Attach* attach = attach_for(runtimes(), target.maps)) return attach->prepare(target);
    throw Error("{} is not a {}; start other programs with `gctap run`", target.who, attachable_kinds("a "));
}

int list_processes() {
    const std::vector<pid_t> pids = RunningProcess::all(takes_attach);
    if (pids.empty()) {
        fmt::print("No {} is running{}.\n", attachable_kinds(),
                   geteuid() == 0 ? "" : " as this user; root can see them all");
    }
    for (const pid_t pid : pids) {
        try {
            attachment_to(pid);
            std::string command = read_file(Process(pid).path("cmdline")).value_or("");
            std::replace(command.begin(), command.end(), '\0', ' ');
            // The end names the program, after what can be pages of flags.
            constexpr std::size_t width = 100;
            const std::size_t cut = command.size() > width ? command.find(' ', command.size() - width) : 0;
            if (cut > 0) command = Process(pid).command() + " ..." + command.substr(cut);
            fmt::print("{:>8}  {}\n", pid, printable(command));
        } catch (const Error& error) {
            fmt::print("{:>8}  cannot be attached: {}\n", pid, printable(error.what()));
        }
    }
    return 0;
}

/// Returns whether the process was traced.
bool attach(std::unique_ptr<Attachment> attachment, const AttachFlags& flags, Bus& bus, Console& console,
            Lineup& lineup) {
    const Installation installation = Installation::find();
    Loop loop;
    const Loop::Watch signals = loop.signalled({SIGINT, SIGTERM, SIGHUP}, [&] { loop.stop(); });

    std::optional<Server> server;
    std::string address;
    attachment->offer_socket([&](const std::string& ours, const std::string& its) {
        address = server.emplace(Session::Services{loop, bus, console, flags.stats}, adapter_named, ours).address(its);
    });
    Loop::Watch timer = loop.at(monotonic_now() + 1min, [&] { throw Error("process {} did not answer", *flags.pid); });
    Loop::Watch answer = loop.readable(attachment->request(installation.probes, address), [&] {
        if (!attachment->read_answer()) return;
        answer = nullptr;
        attachment.reset();
        timer = flags.duration ? loop.at(monotonic_now() + *flags.duration, [&] { loop.stop(); }) : nullptr;
        console.say("attached to process {}{}", *flags.pid, flags.duration ? "" : "; Ctrl-C detaches");
    });
    ViewerServer viewers(loop, bus, [&](pid_t pid) { return server->session_of(pid); });
    server->after_poll = [&] {
        lineup.follow_edits();
        viewers.drop_finished();
        if (!attachment && server->idle()) loop.stop();
    };
    loop.run();
    server->leave_all();
    return server->traced() > 0;
}

}  // namespace

int attach_command(const AttachFlags& flags) {
    if (!flags.pid) return list_processes();
    std::signal(SIGPIPE, SIG_IGN);
    const auto first_gctap = gctap_tracing(*flags.pid);
    auto attachment = first_gctap ? nullptr : attachment_to(*flags.pid);
    Console console(Pace::live);
    Bus bus;
    Lineup lineup(bus, console, flags.config, Installation::find());
    Tracer* progress = isatty(STDERR_FILENO) != 0 ? &bus.add(std::make_unique<ProgressTracer>(console)) : nullptr;
    if (first_gctap) join_gctap(*first_gctap, *flags.pid, flags.duration, bus, console);
    const bool traced = !attachment || attach(std::move(attachment), flags, bus, console, lineup);
    if (progress != nullptr) bus.remove(*progress);
    const bool untraced = lineup.requires_tracing() && !traced;
    if (untraced) console.say("process {} was not traced, so there is nothing to judge", *flags.pid);
    return lineup.finish(flags.stats) || untraced ? 1 : 0;
}

}  // namespace gctap
