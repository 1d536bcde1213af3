#include "resident_history.hpp"

namespace diagnosis {

using namespace std::chrono_literals;

void ResidentHistory::Point::absorb(const Point& later) {
    // What moves between the used and the free side of one pool has not gone.
    const std::int64_t heap = std::min(parts.sum(heap_parts), later.parts.sum(heap_parts));
    for (const MemoryPart part : all_parts) parts[part] = std::min(parts[part], later.parts[part]);
    parts[MemoryPart::heap_free] = heap - parts[MemoryPart::heap];
    threads = std::min(threads, later.threads);
}

void ResidentHistory::add(const ResidentMemory& memory) {
    const std::int64_t own = memory.resident_bytes() - memory.file_bytes().value_or(0);
    latest_ = {memory.resident_bytes(), own, charged_bytes(memory), memory.limit_bytes()};
    of_others_ = {of_others_[1], of_others_[2], std::max<std::int64_t>(latest_->charged_bytes - own, 0)};
    peak_ = std::max<std::optional<std::int64_t>>({peak_, memory.peak_resident_bytes(), memory.resident_bytes()});
    most_charged_ = std::max(most_charged_, latest_->charged_bytes);
    if (memory.parts().empty()) return;
    Parts parts(memory);
    points_.add({memory.time(), parts, memory.threads().value_or(0)});
    parts[MemoryPart::heap] += std::exchange(parts[MemoryPart::heap_free], 0);
    parts[MemoryPart::malloc] += std::exchange(parts[MemoryPart::malloc_free], 0);
    for (const MemoryPart part : all_parts) most_[part] = std::max(most_[part], parts[part]);
    const std::int64_t outside =
        parts.sum() - parts.sum(std::array{MemoryPart::heap, MemoryPart::collector, MemoryPart::files});
    most_outside_heap_ = std::max(most_outside_heap_.value_or(0), outside);
    pool_ = memory.pool();
    pool_threads_ = memory.pool_threads().value_or(0);
}

std::span<const ResidentHistory::Point> ResidentHistory::points(bool has_ended) const {
    const std::span<const Point> all = points_.points();
    if (!has_ended || all.empty()) return all;
    const auto in_use = [](const Point& point) { return point.parts.sum() - point.parts[MemoryPart::malloc_free]; };
    const Point& peak = *std::ranges::max_element(all, {}, in_use);
    const Ns way_out = std::max<Ns>((all.back().time - all.front().time) / 10, 1s);
    return all.back().time - peak.time <= way_out ? all.first(&peak - all.data() + 1) : all;
}

std::optional<Growth> ResidentHistory::growth_of_threads(bool has_ended) const {
    std::vector<Floor> floors;
    for (const Point& point : points(has_ended)) floors.push_back({point.time, point.threads});
    level_down(floors);
    return steady_rise(floors, Ns::min());
}

const ResidentHistory::Point& ResidentHistory::at(Ns time) const {
    const std::vector<Point>& all = points_.points();
    return *std::partition_point(all.begin(), all.end() - 1, [&](const Point& point) { return point.time < time; });
}

std::int64_t ResidentHistory::most_of(std::span<const MemoryPart> parts) const { return most_.sum(parts); }

}  // namespace diagnosis
