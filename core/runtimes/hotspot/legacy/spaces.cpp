#include "runtimes/hotspot/legacy/spaces.h"

#include <algorithm>
#include <tuple>

namespace gctap::hotspot::legacy {
namespace {

using Size = std::optional<std::int64_t>;

/// Sizes are rounded, so a part can seem a little larger than the whole.
Size rest_of(Size whole, Size part) { return whole && part ? Size(std::max<std::int64_t>(*whole - *part, 0)) : Size(); }

void add(Pause& pause, const char* name, SpaceRole role, const Occupancy& sizes) {
    pause.spaces_before.emplace_back().name(name).role(role).used_bytes(sizes.before);
    pause.spaces_after.emplace_back().name(name).role(role).used_bytes(sizes.after).committed_bytes(sizes.committed);
}

// The old space includes humongous objects.
void add_g1_spaces(const PauseRecord& record, Pause& pause) {
    const auto& [heap, eden, survivors] = std::tie(record.heap, record.eden, record.survivors);
    add(pause, "eden", SpaceRole::nursery, {eden.before, eden.after});
    add(pause, "survivor", SpaceRole::nursery, {survivors.before, survivors.after});
    // From this size on the log rounds to a tenth of a gigabyte, which is more than most pauses promote.
    const bool coarse = heap.before >= std::int64_t{10} << 30;
    add(pause, "old", SpaceRole::tenured,
        {coarse ? Size() : rest_of(rest_of(heap.before, eden.before), survivors.before),
         rest_of(rest_of(heap.after, eden.after), survivors.after)});
}

void add_generations(const PauseRecord& record, Pause& pause) {
    const Occupancy& heap = record.heap;
    // Where both are logged, the young generation was collected first, so only its first size and the old one's last
    // are those of the whole pause.
    Occupancy young = record.young;
    Occupancy old = record.old;
    if (young.before) old.before = rest_of(heap.before, young.before);
    if (!young.before) young.before = rest_of(heap.before, old.before);
    if (old.after) {
        young.after = rest_of(heap.after, old.after);
        young.committed = rest_of(heap.committed, old.committed);
    } else {
        old.after = rest_of(heap.after, young.after);
        old.committed = rest_of(heap.committed, young.committed);
    }
    add(pause, "young", SpaceRole::nursery, young);
    add(pause, "old", SpaceRole::tenured, old);
}

}  // namespace

void add_spaces(const PauseRecord& record, Pause& pause) {
    const bool of_g1 = record.eden.after && record.survivors.after;
    if (!record.heap.after || !(of_g1 || record.young.after || record.old.after)) return;
    pause.spaces_before.reserve(3);
    pause.spaces_after.reserve(3);
    (of_g1 ? add_g1_spaces : add_generations)(record, pause);
}

}  // namespace gctap::hotspot::legacy
