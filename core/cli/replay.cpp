#include <dlfcn.h>

#include <atomic>
#include <csignal>

#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/lineup.h"
#include "system/error.h"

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
    const Installation installation = Installation::find();
    const std::string path = resolve(installation.plugins, "../replay.so");
    void* module = dlopen(path.c_str(), RTLD_NOW);
    void* entry = module != nullptr ? dlsym(module, "gctap_replay_files") : nullptr;
    if (entry == nullptr) throw Error("cannot load the part of gctap that replays: {}", dlerror());

    const ReplayRequest request{flags.files, flags.from, flags.to, flags.follow ? catch_interrupts() : nullptr};
    Console console(Pace::replay);
    Bus bus;
    Lineup lineup(bus, console, flags.config, installation);
    const std::int64_t processes = reinterpret_cast<decltype(&gctap_replay_files)>(entry)(request, bus, console);
    const bool unchecked = processes == 0 && lineup.requires_tracing();
    if (unchecked) console.say("the input holds no process, so nothing was checked");
    return lineup.finish(flags.stats) || unchecked ? 1 : 0;
}

}  // namespace gctap
