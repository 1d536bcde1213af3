// The readers of files are a module of their own, as their libraries take longer to load than `gctap run` may.
#pragma once

#include "replay/replay.h"
#include "runtimes/openj9/log_folder.h"

namespace gctap {

/// Every format that `gctap replay` reads or refuses by name.
const std::vector<Format>& formats();

/// The module's entry, which is replay_files() with all formats.
extern "C" __attribute__((visibility("default"))) std::int64_t gctap_replay_files(const ReplayRequest& request,
                                                                                  Bus& bus, Console& console);

/// Its other entry, which stores the result of openj9::make_log_folder().
extern "C" __attribute__((visibility("default"))) void gctap_follow_openj9(const std::string& folder, Bus& bus,
                                                                           Console& console,
                                                                           std::unique_ptr<openj9::LogFolder>& result);

}  // namespace gctap
