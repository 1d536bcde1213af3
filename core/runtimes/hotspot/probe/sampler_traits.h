#pragma once

#include "jvm.h"
#include "runtimes/shared/jvmti/allocation_sampler.h"

namespace gctap::hotspot {

SamplerTraits sampler_traits_of(const Jvm& jvm);

}  // namespace gctap::hotspot
