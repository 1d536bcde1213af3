#include <atomic>
#include <csignal>

#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/lineup.h"
#include "cli/module.h"
#include "compare/compare.h"

namespace gctap {
namespace {

/// Returns a test of whether the user has asked to stop. A second signal of the same kind ends gctap at once.
std::function<bool()> catch_interrupts() {
    static std::atomic<bool> interrupted = false;
    struct sigaction action {};
    action.sa_handler = [](int) { interrupted = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
    return [] { return interrupted.load(); };
}

}  // namespace

int replay_command(const ReplayFlags& flags) {
    const auto play = module_entry<decltype(gctap_replay_files)>("replay", "gctap_replay_files");
    const ReplayRequest request{flags.files, flags.from, flags.to, flags.follow ? catch_interrupts() : nullptr};
    Console console(Pace::replay);
    Bus bus;
    Lineup lineup(bus, console, flags.config, Installation::find());
    const std::int64_t processes = play(request, bus, console);
    const bool unchecked = (processes == 0 || console.missing_input()) && lineup.requires_tracing();
    if (unchecked) {
        console.say("{}", processes == 0
                              ? "the input holds no process, so nothing was checked"
                              : "the run fails, because a plugin cannot judge what is missing from the input");
    }
    if (lineup.finish(flags.stats) || unchecked) return 1;
    return flags.require_whole && console.missing_input() ? compare::input_not_whole : 0;
}

}  // namespace gctap
