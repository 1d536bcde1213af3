// The heap's maximum and the rest of the process do not fit the memory limit, so the kernel will kill it.
#include "rules.hpp"
#include "sizes.hpp"

namespace diagnosis::over_limit {
namespace {

std::int64_t limit_of(const Case& c) {
    const auto& latest = c.memory.resident.latest();
    return latest ? latest->limit_bytes.value_or(0) : 0;
}

std::int64_t rest_of(const Case& c) {
    return memory_outside_heap(c) + c.memory.resident.most_of(std::array{MemoryPart::collector});
}

double use_of(const Case& c) { return fraction(c.memory.resident.most_charged(), limit_of(c)); }

}  // namespace

Decision decide(const Case& c) {
    const std::int64_t limit = limit_of(c);
    const auto heap = c.runtime.setup.heap_max_bytes;
    if (limit <= 0 || !heap || c.memory.resident.points(false).empty() || c.has_found("memory-growth")) return {};
    const bool is_on_its_way = use_of(c) >= least_use || c.memory.most_committed.value_or(0) + rest_of(c) > limit;
    return *heap + rest_of(c) > limit && is_on_its_way ? claim({}) : Decision();
}

Finding describe(const Case& c) {
    const std::int64_t limit = limit_of(c);
    const std::int64_t heap = c.runtime.setup.heap_max_bytes.value();
    const std::int64_t rest = rest_of(c);
    Parts outside = c.memory.resident.points(!c.runs_on).back().parts;
    for (const MemoryPart part : {MemoryPart::heap, MemoryPart::heap_free, MemoryPart::files}) outside[part] = 0;
    Finding finding{.fatal = use_of(c) >= fatal_use};
    finding.evidence = fmt::format(
        "The heap may grow to {}, and the rest takes {} ({}). That is {}, under a limit of {}, of which {} has been in "
        "use. The collector does not know that, and fills its heap with garbage until the kernel kills the process.",
        bytes_text(heap), bytes_text(rest), outside.text(3), bytes_text(heap + rest), bytes_text(limit),
        percent_text(use_of(c)));
    finding.figures.add("heap_max_bytes", heap).add("outside_heap_bytes", rest).add("limit_bytes", limit);

    const auto floors = c.memory.heap.first_and_last();
    const std::int64_t live =
        c.memory.heap.most_live().value_or(floors ? floors->to_bytes : c.memory.resident.most_of(heap_parts));
    const std::int64_t fits = largest_heap(c).value_or(0);
    finding.advice = fmt::format("Raise the limit to {}", bytes_text((heap + rest) / 9 * 10));
    if (fits < std::max(live + live / 2, 16 * megabyte)) {
        finding.advice += fmt::format(
            ", or use less outside the heap. No heap that fits now would hold its {} of live data.", bytes_text(live));
        return finding;
    }
    finding.advice += fmt::format(", or lower the heap's maximum to {}; at most {} of it is alive.", bytes_text(fits),
                                  bytes_text(live));
    finding.figures.add("fitting_heap_bytes", fits);
    c.runtime.advise_smaller_heap(finding, c, fits);
    return finding;
}

}  // namespace diagnosis::over_limit
