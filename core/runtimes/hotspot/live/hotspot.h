#pragma once

#include "live/adapter.h"

namespace gctap::hotspot {

std::unique_ptr<Adapter> adapt(const Adapter::Context& context);

}  // namespace gctap::hotspot
