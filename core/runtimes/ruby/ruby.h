#pragma once

#include "live/runtime.h"

namespace gctap::ruby {

Runtime runtime();

}  // namespace gctap::ruby
