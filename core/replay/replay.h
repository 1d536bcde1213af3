// The entry to replay. It lives in a module of its own, as its libraries take longer to load than `gctap run` may.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gctap {

class Bus;
class Console;

/// Plays recordings and GC logs on the bus. Throws Error, before any event, if one of the files is neither.
extern "C" __attribute__((visibility("default"))) void gctap_replay_files(const std::vector<std::string>& paths,
                                                                          Bus& bus, Console& console);

/// The same for the content of one uncompressed file.
void replay_bytes(std::string_view content, Bus& bus, Console& console);

}  // namespace gctap
