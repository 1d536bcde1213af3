#pragma once

#include "runtimes/runtime.h"

namespace gctap {

/// The value that the command will find in its environment; empty if there is none.
std::string variable_of(const Launch& launch, const std::string& name);

/// Adds the library that holds the probes for CPython and Boehm to LD_PRELOAD, after the user's own.
void inject_preload(Launch& launch, const std::string& probes);

}  // namespace gctap
