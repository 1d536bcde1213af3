// The hard sequences of events that `gctap plugins check` puts a plugin through.
#pragma once

#include <span>

#include "bus/bus.h"

namespace gctap {

struct Trial {
    const char* name;
    void (*play)(Bus& bus, const std::vector<std::string>& hooks);  ///< the plugin's, for those of third parties
};

/// The first is an ordinary run.
std::span<const Trial> trials();

}  // namespace gctap
