#include "sizes.hpp"

namespace diagnosis {
namespace {

/// A collector's tables take up to about this much for each byte of its heap.
constexpr double with_tables = 1.05;

std::int64_t times(std::int64_t bytes, double factor) { return scaled(Ns(bytes), factor).count(); }

}  // namespace

std::int64_t memory_outside_heap(const Case& c) {
    const std::int64_t told = c.memory.direct.most.value_or(0) + c.memory.metadata.most.value_or(0);
    return std::max(c.memory.resident.most_outside_heap().value_or(0), told) + c.memory.resident.charged_to_others();
}

std::optional<std::int64_t> largest_heap(const Case& c) {
    const auto limit = c.runtime.memory_limit();
    if (!limit) return std::nullopt;
    return times(*limit / 10 * 9 - memory_outside_heap(c), 1 / with_tables);
}

std::int64_t limit_for(std::int64_t use) {
    constexpr std::int64_t step = 16 * megabyte;
    return (use / 9 * 10 / step + 1) * step;
}

std::int64_t limit_for_heap(const Case& c, std::int64_t size) {
    // Some of a collector's tables are as large in any heap.
    const std::int64_t fixed = std::min(c.memory.resident.most_of(std::array{MemoryPart::collector}), 32 * megabyte);
    // The kernel can take mapped files back, but a program that loses its own code crawls.
    const std::int64_t code = std::min(c.memory.resident.most_of(std::array{MemoryPart::files}), 64 * megabyte);
    const std::int64_t heap = c.runtime.whole_heap(size);
    return limit_for(std::max(times(heap, with_tables), heap + fixed) + memory_outside_heap(c) + code);
}

std::optional<std::int64_t> affordable(const Case& c, std::int64_t wanted, std::int64_t now) {
    const auto limit = c.runtime.memory_limit();
    const std::int64_t size = std::min({wanted, limit ? *limit / 4 * 3 : 2 * now, largest_heap(c).value_or(wanted)});
    return size >= now + now / 4 ? std::optional(size) : std::nullopt;
}

std::int64_t bytes_in_flight(const Case& c) {
    const std::int64_t survivors = c.evidence.flow.mean_survivors();
    // Objects that outlive several collections are copied only once if they are promoted at once.
    const std::int64_t guess = c.memory.sites.in_flight().value_or(4 * survivors);
    return std::max(survivors, std::min(guess, c.memory.heap.most_live().value_or(guess)));
}

Ns longest_pause_with_larger_young(const Case& c, double factor) {
    const Flow& flow = c.evidence.flow;
    const auto floors = c.memory.heap.first_and_last();
    const std::int64_t live = c.memory.heap.most_live().value_or(floors ? floors->to_bytes : 0);
    const double more = flow.copied_in_longest > 0 ? fraction(live, flow.copied_in_longest) : 1;
    return std::max(c.evidence.pauses.longest_wall, scaled(flow.longest, std::clamp(more, 1.0, std::max(factor, 1.0))));
}

Price price_of_heap(const Case& c, std::int64_t size) {
    const std::int64_t committed = c.memory.most_committed.value_or(c.heap_limit());
    const std::int64_t resident = c.memory.resident.most_of(heap_parts);
    // The kernel counts a heap that is mapped three times as three.
    const std::int64_t has = resident > 0 && (resident < committed || committed == 0) ? resident : committed;
    const double factor = std::max(1.0, fraction(size, has));
    // A full collection visits all of the heap, and not only what is alive.
    const Ns longest = scaled(c.evidence.pauses.longest_wall, std::sqrt(factor));
    return {std::max<std::int64_t>(times(size, with_tables) - has, 0),
            std::max(longest, longest_pause_with_larger_young(c, factor))};
}

}  // namespace diagnosis
