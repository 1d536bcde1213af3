#include "runtimes/dotnet/memory_areas.h"

#include "system/scan.h"

namespace gctap::dotnet {

// The collector reserves one range for all of its regions, far larger than any other in the process, and commits pieces
// of it. So the heap is the anonymous areas on both sides of the largest one that is only reserved.
void describe_areas(MemoryLayout& layout, std::span<const Area> areas) {
    const Area* reserved = nullptr;
    for (const Area& area : areas) {
        // The runtime writes code through one view of this file, and runs it through another.
        if (contains(area.name, "doublemapper"))
            layout.ranges.push_back({area, area.executable ? MemoryPart::code : MemoryPart::classes});
        if (!area.accessible && area.is_anonymous() && (reserved == nullptr || area.bytes() > reserved->bytes()))
            reserved = &area;
    }
    if (reserved == nullptr) return;
    // Regions begin at multiples of their size, which is a megabyte at least.
    constexpr std::uint64_t least_region = 1 << 20;
    const Area* first = reserved;
    for (const Area* each = reserved; each != areas.data() && each[-1].to == each->from && each[-1].is_anonymous();
         --each) {
        if (each[-1].accessible && each[-1].from % least_region != 0) break;
        first = each - 1;
    }
    layout.ranges.push_back({{first->from, reserved->to}, MemoryPart::heap});
}

}  // namespace gctap::dotnet
