#pragma once

#include "live/adapter.h"

namespace gctap::openj9 {

std::unique_ptr<Adapter> adapt(const Adapter::Context& context);

}  // namespace gctap::openj9
