#include "runtimes/hotspot/live/jvm_memory.h"

#include <algorithm>

#include "system/scan.h"

namespace gctap::hotspot {
namespace {

using enum MemoryPart;

/// The categories of Native Memory Tracking that belong to a part. The others are malloc.
constexpr std::pair<std::string_view, MemoryPart> categories[] = {
    {"GC", collector},      {"GCCardSet", collector}, {"Class", classes},
    {"Metaspace", classes}, {"Symbol", classes},      {"Code", code},
};

/// The most that a collector maps for its tables: the bitmaps of a marking, and a byte or a few for each card.
std::int64_t most_table_bytes(Collector kind, std::int64_t heap_bytes) {
    constexpr std::int64_t mark_stacks_and_queues = 40 << 20;
    return kind == Collector::serial ? heap_bytes / 200 : heap_bytes / 24 + mark_stacks_and_queues;
}

}  // namespace

// "-   GC (reserved=48KB, committed=48KB)", and below it "(malloc=9KB #51)" and "(mmap: reserved=39KB,
// committed=39KB)".
void JvmMemory::read_tracking(std::string_view text) {
    from_malloc_.clear();
    mapped_for_classes_ = mapped_for_collector_ = std::nullopt;
    const auto bytes_after = [](std::string_view line, std::string_view label) {
        return std::clamp<std::int64_t>(integer_after(line, label).value_or(0), 0, std::int64_t{1} << 36) << 10;
    };
    MemoryPart part = unknown;
    for (int lines = 0; !text.empty() && lines < 1000; ++lines) {
        std::string_view line = trimmed(eat_until(text, '\n'));
        if (eat(line, "-")) {
            const auto* known = std::ranges::find(categories, trimmed(eat_until(line, '(')),
                                                  &std::pair<std::string_view, MemoryPart>::first);
            part = known != std::end(categories) ? known->second : unknown;
        } else if (part != unknown && line.starts_with("(malloc=")) {
            from_malloc_.push_back({part, bytes_after(line, "malloc=")});
        } else if ((part == classes || part == collector) && line.starts_with("(mmap: ")) {
            auto& mapped = part == classes ? mapped_for_classes_ : mapped_for_collector_;
            mapped = mapped.value_or(0) + bytes_after(line, "committed=");
        }
    }
}

void JvmMemory::describe(MemoryLayout& layout, std::span<const Area> areas) const {
    const bool is_z = vm_.collector == Collector::z || vm_.collector == Collector::generational_z;
    const bool knows_heap = !is_z && vm_.heap_from < vm_.heap_to;
    if (knows_heap) layout.ranges.push_back({{vm_.heap_from, vm_.heap_to}, heap});
    std::int64_t heap_bytes = 0;
    for (const Area& area : areas) {
        const bool is_in_heap = knows_heap && area.from < vm_.heap_to && area.to > vm_.heap_from;
        // ZGC's heap is a file in memory. The archive of shared classes is one that the JVM writes to as it loads it.
        const bool is_z_heap = contains(area.name, "memfd:java_heap");
        if (is_z_heap) layout.ranges.push_back({area, heap});
        if (area.name.ends_with(".jsa") && !is_in_heap) layout.ranges.push_back({area, classes});
        if ((is_in_heap || is_z_heap) && area.accessible) heap_bytes += area.bytes();
    }
    if (mapped_for_classes_) layout.mapped = {{classes, *mapped_for_classes_}};
    // The JVM does not say where these tables lie, so they are what is left of its mappings, up to their size.
    if (vm_.collector != Collector::unknown)
        layout.mapped.push_back(
            {collector, mapped_for_collector_.value_or(most_table_bytes(vm_.collector, heap_bytes))});
    layout.from_malloc.insert(layout.from_malloc.end(), from_malloc_.begin(), from_malloc_.end());
}

}  // namespace gctap::hotspot
