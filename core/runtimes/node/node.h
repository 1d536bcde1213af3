#pragma once

#include "live/runtime.h"

namespace gctap::node {

/// The preloaded library makes Node load the probe, which publishes finished events and raw samples.
Runtime runtime();

}  // namespace gctap::node
