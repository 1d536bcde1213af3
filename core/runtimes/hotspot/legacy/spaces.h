#pragma once

#include "runtimes/hotspot/legacy/records.h"

namespace gctap::hotspot::legacy {

/// Gives the pause its spaces. The log leaves some of them to be worked out from the others.
void add_spaces(const PauseRecord& record, Pause& pause);

}  // namespace gctap::hotspot::legacy
