#pragma once

#include "live/runtime.h"

namespace gctap::boehm {

/// Its probe is a part of the preloaded library, and publishes finished events.
Runtime runtime();

}  // namespace gctap::boehm
