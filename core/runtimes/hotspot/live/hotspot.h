#pragma once

#include "runtimes/shared/preload.h"

namespace gctap::hotspot {

std::unique_ptr<Adapter> adapt(const Adapter::Context& context);

inline Runtime runtime() { return {"hotspot", inject_preload, adapt}; }

}  // namespace gctap::hotspot
