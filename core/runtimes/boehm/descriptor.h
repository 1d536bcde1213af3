#pragma once

#include "runtimes/shared/preload.h"
#include "runtimes/shared/runtime.h"

namespace gctap::boehm {

std::unique_ptr<Adapter> adapt(const Adapter::Context& context);

/// Its probe is a part of the preloaded library, and publishes finished events.
inline constexpr Runtime descriptor{.name = "boehm", .inject = inject_preload, .adapt = adapt};

}  // namespace gctap::boehm
