#include <dlfcn.h>

#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/lineup.h"
#include "system/error.h"

namespace gctap {

int replay_command(const ReplayFlags& flags) {
    const Installation installation = Installation::find();
    const std::string path = resolve(installation.plugins, "../replay.so");
    void* module = dlopen(path.c_str(), RTLD_NOW);
    void* entry = module != nullptr ? dlsym(module, "gctap_replay_files") : nullptr;
    if (entry == nullptr) throw Error("cannot load the part of gctap that replays: {}", dlerror());

    Console console(Pace::replay);
    Bus bus;
    Lineup lineup(bus, console, flags.config, installation);
    reinterpret_cast<decltype(&gctap_replay_files)>(entry)(flags.files, bus, console);
    return lineup.finish(flags.stats) ? 1 : 0;
}

}  // namespace gctap
