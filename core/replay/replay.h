#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/reader.h"

namespace gctap {

struct ReplayRequest {
    std::vector<std::string> files;
    std::string from;  ///< these two are as the user wrote them, and empty if they are not set
    std::string to;
    /// If it is set, the file is followed as it grows, until this returns true.
    std::function<bool()> follow_until;
};

/// Plays recordings and GC logs on the bus. Throws Error, before any event, if a file is in none of the formats or
/// the window is outside them all. Returns how many processes they held.
std::int64_t replay_files(const ReplayRequest& request, std::span<const Format> formats, Bus& bus, Console& console);

/// Whether content that begins so is in one of these formats, and can be read.
bool is_replayable(std::string_view head, std::span<const Format> formats);

/// As replay_files(), for the content of one uncompressed file.
void replay_bytes(std::string_view content, std::span<const Format> formats, Bus& bus, Console& console,
                  const Window& window = Window());

}  // namespace gctap
