#include "runtimes/hotspot/live/regions.h"

#include <vector>

namespace gctap::hotspot {
namespace {

constexpr std::uint64_t most_regions = 1 << 19;

struct KindNames {
    const char* space;
    const char* state;  ///< null for one that says how full it is
    bool for_mutators;
};

constexpr KindNames kind_names[] = {
    {"", "", false},  // gap
    {"", "", false},  // uncommitted
    {"", "", false},  // free
    {"eden", nullptr, true},
    {"survivor", nullptr, false},
    {"old", nullptr, false},
    {"old", "archive", false},
    {"humongous", "starts", true},
    {"humongous", "continues", true},
    {"regular", nullptr, true},
    {"regular", "cset", true},
    {"regular", "pinned", true},
    {"regular", "trash", true},
    {"small", nullptr, true},
    {"medium", nullptr, true},
    {"large", nullptr, true},
};
static_assert(std::size(kind_names) == static_cast<std::size_t>(RegionKind::count));

bool holds_nothing(const RegionRun& run) { return run.kind <= static_cast<unsigned>(RegionKind::free); }

}  // namespace

bool is_regions_record(std::string_view record) {
    const auto header = eat_struct<RegionsHeader>(record);
    if (!header || header->granule_bytes > 1ULL << 36 || header->base > 1ULL << 60) return false;
    std::uint64_t regions =
        std::min(header->unmapped_free, most_regions) + std::min(header->unmapped_uncommitted, most_regions);
    std::uint64_t granules = 0;
    while (const auto run = eat_struct<RegionRun>(record)) {
        if (run->kind >= std::size(kind_names)) return false;
        granules += run->granules;
        if (run->kind != static_cast<unsigned>(RegionKind::gap)) regions += holds_nothing(*run) ? run->granules : 1;
    }
    return record.empty() && regions < most_regions && granules <= 1 << 24;
}

void publish_regions(std::string_view record, HeapRegions event, Sink& sink) {
    const RegionsHeader header = *eat_struct<RegionsHeader>(record);
    const auto granule = static_cast<std::int64_t>(header.granule_bytes);
    const Region uncommitted = Region().address(0).size_bytes(granule);
    const Region free =
        Region(uncommitted).used_bytes(0).space("free").state("free").committed(true).free(true).for_mutators(true);

    std::vector<Region> regions;
    auto address = static_cast<std::int64_t>(header.base);
    while (const auto run = eat_struct<RegionRun>(record)) {
        const std::int64_t size = run->granules * granule;
        if (!holds_nothing(*run)) {
            const KindNames& names = kind_names[run->kind];
            const std::int64_t used = std::int64_t{run->used_words} * 8;
            // Allocation leaves a little room at the end of a region that it is done with.
            const char* fullness = size - used <= size / 64 ? "full" : "partial";
            Region region =
                Region().address(address).size_bytes(size).used_bytes(used).committed(true).space(names.space);
            regions.push_back(
                region.state(names.state != nullptr ? names.state : fullness).for_mutators(names.for_mutators));
        } else if (run->kind != static_cast<unsigned>(RegionKind::gap)) {
            Region region = run->kind == static_cast<unsigned>(RegionKind::free) ? free : uncommitted;
            for (std::int64_t at = address; at < address + size; at += granule) regions.push_back(region.address(at));
        }
        address += size;
    }
    regions.insert(regions.end(), header.unmapped_free, free);
    regions.insert(regions.end(), header.unmapped_uncommitted, uncommitted);
    sink.publish(event.regions(regions));
}

}  // namespace gctap::hotspot
