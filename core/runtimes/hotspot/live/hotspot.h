#pragma once

#include "live/runtime.h"

namespace gctap::hotspot {

void inject(Launch& launch, const std::string& probes);
std::unique_ptr<Adapter> adapt(Adapter::Context context);

inline Runtime runtime() { return {"hotspot", inject, adapt}; }

}  // namespace gctap::hotspot
