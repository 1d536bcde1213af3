// The readers of files are a module of their own, as their libraries take longer to load than `gctap run` may.
#pragma once

#include "replay/replay.h"

namespace gctap {

/// Every format that `gctap replay` reads or refuses by name.
const std::vector<Format>& formats();

/// The module's entry, which is replay_files() with all formats.
extern "C" __attribute__((visibility("default"))) std::int64_t gctap_replay_files(const ReplayRequest& request,
                                                                                  Bus& bus, Console& console);

/// For `gctap heap`: whether a file that begins so is one for `gctap replay`.
extern "C" __attribute__((visibility("default"))) bool gctap_replay_reads(std::string_view head);

}  // namespace gctap
