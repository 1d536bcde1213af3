#pragma once

#include "runtimes/runtime.h"

namespace gctap::node {

Runtime runtime();

}  // namespace gctap::node
