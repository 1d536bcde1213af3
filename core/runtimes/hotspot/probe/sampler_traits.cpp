#include "sampler_traits.h"

#include <bit>

namespace gctap::hotspot {
namespace {

/// Before JDK 25 (JDK-8356372), the sampler can miscount by an interval whenever a thread goes from allocating inside
/// its buffer to allocating outside it. At the usual intervals, that moves a fifth of some programs' bytes to the wrong
/// site. A short interval keeps the error small.
constexpr jint interval_bytes_before_25 = 48 << 10;

/// The collector treats an object of more than this many bytes as a large one; 0 if it has no such objects.
std::int64_t large_object_bytes(const Jvm& jvm) {
    switch (jvm.collector) {
        case Collector::g1: return jvm.structs.size_flag("G1HeapRegionSize") / 2;
        case Collector::cms:
        case Collector::serial: return jvm.structs.size_flag("PretenureSizeThreshold");
        case Collector::z:
        case Collector::generational_z: {
            // An eighth of a medium page, which is a 32nd of the heap, within limits.
            const auto share = static_cast<std::uint64_t>(jvm.structs.size_flag("MaxHeapSize") / 32);
            return static_cast<std::int64_t>(std::bit_floor(std::clamp<std::uint64_t>(share, 2 << 20, 32 << 20)) / 8);
        }
        case Collector::shenandoah:
        case Collector::generational_shenandoah: {
            const Field region = jvm.structs.field({"ShenandoahHeapRegion::RegionSizeBytes"});
            return region ? region.size() : 0;
        }
        default: return 0;
    }
}

}  // namespace

SamplerTraits sampler_traits_of(const Jvm& jvm) {
    SamplerTraits traits;
    if (!jvm.is_hotspot) traits.why_not = not_hotspot;
    if (jvm.is_hotspot && jvm.jdk < 11) traits.why_not = "JDK 8 has no allocation sampler; JDK 11 and later have one";
    // Its minor cycles take a weak reference for a strong one.
    if (jvm.collector == Collector::generational_z)
        traits.why_no_survivors =
            "generational ZGC would keep each sampled object alive; a heap dump shows what survives";
    traits.miscounts = jvm.jdk < 25;
    if (traits.miscounts) traits.least_interval_bytes = interval_bytes_before_25;
    traits.large_bytes = large_object_bytes(jvm);
    traits.large_objects = jvm.heap->large_objects();
    return traits;
}

}  // namespace gctap::hotspot
