#pragma once

#include "live/runtime.h"

namespace gctap::cpython {

Runtime runtime();

}  // namespace gctap::cpython
