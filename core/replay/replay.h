#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/reader.h"

namespace gctap {

/// Plays recordings and GC logs on the bus. Throws Error, before any event, if a file is in none of the formats.
void replay_files(const std::vector<std::string>& paths, std::span<const Format> formats, Bus& bus, Console& console);

/// The same for the content of one uncompressed file.
void replay_bytes(std::string_view content, std::span<const Format> formats, Bus& bus, Console& console);

}  // namespace gctap
