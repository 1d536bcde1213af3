#include "runtimes/hotspot/reader/pasted_lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtimes/hotspot/log/log_text.h"

namespace gctap::hotspot {
namespace {

enum class Place { alone, first, middle, last };

/// Where each pause stands in its cycle. The first that fits counts.
constexpr std::pair<std::string_view, Place> pauses[] = {
    {"Pause Young", Place::alone},
    {"Pause Mixed", Place::alone},
    {"Pause Full", Place::alone},
    {"Pause Degenerated", Place::alone},
    {"Pause Initial Mark (", Place::alone},
    {"Pause Initial Mark", Place::first},
    {"Pause Remark", Place::middle},
    {"Pause Cleanup", Place::last},
    {"Pause Mark Start", Place::first},
    {"Pause Mark End", Place::middle},
    {"Pause Relocate Start", Place::last},
    {"Pause Init Mark", Place::first},
    {"Pause Final Mark", Place::middle},
    {"Pause Init Update Refs", Place::middle},
    {"Pause Final Update Refs", Place::last},
    {"Pause Final Roots", Place::last},
    {"Pause Final Evac", Place::last},
};

std::optional<Place> place_of(std::string_view message) {
    const auto* found = std::ranges::find_if(pauses, [&](auto& each) { return message.starts_with(each.first); });
    return found != std::end(pauses) ? std::optional(found->second) : std::nullopt;
}

}  // namespace

std::string_view without_margin(std::string_view line) {
    const std::string_view word = line.substr(0, line.find(' '));
    // A bracket shows a line that had decorators, and has been cut or damaged.
    if (!contains(word, "]")) line.remove_prefix(word.rfind(':') + 1);
    return trimmed(line.substr(std::min(line.find_first_not_of("> \t"), line.size())));
}

bool is_unnumbered_pause(std::string_view message) {
    return message.starts_with("Pause ") && place_of(message) && message.ends_with("ms") && take_duration(message);
}

std::string_view PauseNumbers::numbered(std::string_view pause) {
    const Place place = place_of(pause).value_or(Place::alone);
    const bool continues = concurrent_ && (place == Place::middle || place == Place::last);
    const std::int64_t cycle = continues ? concurrent_.value_or(0) : next_++;
    if (place == Place::first || place == Place::middle) concurrent_ = cycle;
    if (place == Place::last || pause.starts_with("Pause Full") || pause.starts_with("Pause Degenerated")) {
        concurrent_.reset();
    }
    return line_ = fmt::format("GC({}) {}", cycle, pause);
}

}  // namespace gctap::hotspot
