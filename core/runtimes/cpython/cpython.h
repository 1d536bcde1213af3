#pragma once

#include "runtimes/runtime.h"

namespace gctap::cpython {

Runtime runtime();

}  // namespace gctap::cpython
