#pragma once

#include "runtimes/shared/last_known.h"
#include "runtimes/shared/preload.h"

namespace gctap::node {

/// The preloaded library makes Node load the probe, which publishes finished events.
inline Runtime runtime() { return {"node", inject_preload, LastKnown::adapt}; }

}  // namespace gctap::node
