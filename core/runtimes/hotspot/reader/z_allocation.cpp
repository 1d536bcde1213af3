#include "runtimes/hotspot/reader/z_allocation.h"

#include <utility>

namespace gctap::hotspot {
namespace {

constexpr std::size_t most_held_bytes = std::size_t{16} << 20;
/// Generational ZGC copies survivors to fresh pages for each age, and counts what stays empty in them as allocated.
/// That is megabytes for each collection, which swamps the program's own bytes in a smaller heap than this.
constexpr std::int64_t least_generational_heap = std::int64_t{512} << 20;

}  // namespace

void ZAllocation::take(const gctap_event& event) {
    if (enabled && event.hook == PauseStart::hook && event_cast<PauseStart>(event).kind() == kinds[0]) {
        const std::int64_t cycle = event_cast<PauseStart>(event).cycle();
        release();
        if (!std::exchange(has_table_, false)) counted_ = cycle == 0 ? std::optional(0) : std::nullopt;
        holding_ = cycle;
    }
    if (!holding_) return next_.take(event);
    held_.take(event);
    const bool ends = event.hook == CycleEnd::hook && event_cast<CycleEnd>(event).cycle() == holding_;
    if (ends || held_.bytes() > most_held_bytes) release();
}

// The program allocates only in the young generation, so the old one's table says nothing of it.
void ZAllocation::add(const ZTable& table) {
    if (table.of_old || !holding_ || (table.heap_used && table.heap_max < least_generational_heap)) return;
    const auto growth = [](std::int64_t from, std::int64_t to) { return std::max<std::int64_t>(to - from, 0); };
    const ZTable::Row& allocated = table.allocated;
    if (counted_) bytes_[0] = growth(*counted_, table.used[ZTable::mark_start]);
    bytes_[1] = allocated[ZTable::mark_end];
    bytes_[2] = growth(allocated[ZTable::mark_end], allocated[ZTable::relocate_start]);
    counted_ = table.used[ZTable::relocate_end] - growth(allocated[ZTable::relocate_start], allocated.back());
    has_table_ = true;
}

void ZAllocation::release() {
    held_.release(Ns::max(), [&](gctap_event& event) {
        if (event.hook != PauseStart::hook || event_cast<PauseStart>(event).cycle() != holding_) {
            return next_.take(event);
        }
        PauseStart pause = event_cast<PauseStart>(event);
        const auto* kind = std::find(kinds.begin(), kinds.end(), pause.kind());
        if (kind != kinds.end()) pause.allocated_bytes(std::exchange(bytes_[kind - kinds.begin()], std::nullopt));
        next_.publish(pause);
    });
    holding_.reset();
    bytes_ = {};
}

}  // namespace gctap::hotspot
