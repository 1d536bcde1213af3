#pragma once

#include "runtimes/shared/last_known.h"
#include "runtimes/shared/preload.h"

namespace gctap::boehm {

/// Its probe is a part of the preloaded library, and publishes finished events.
inline Runtime runtime() { return {"boehm", inject_preload, LastKnown::adapt}; }

}  // namespace gctap::boehm
