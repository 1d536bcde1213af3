// The allocator keeps a large share of the process resident, though it is free.
#include "rules.hpp"

namespace diagnosis::malloc_retention {
namespace {

/// The reading of the last third of the time in which least was free.
const Parts* least_kept(const Case& c) {
    const auto points = c.memory.resident.points(false);
    if (points.empty() || points.back().time - points.front().time < least_time) return nullptr;
    const Ns from = points.back().time - (points.back().time - points.front().time) / 3;
    const auto recent = std::ranges::find_if(points, [&](const auto& point) { return point.time >= from; });
    const auto free_in = [](const auto& point) { return point.parts[MemoryPart::malloc_free]; };
    return points.end() - recent >= 2 ? &std::ranges::min_element(recent, points.end(), {}, free_in)->parts : nullptr;
}

}  // namespace

Decision decide(const Case& c) {
    const Parts* parts = least_kept(c);
    const std::int64_t free = parts != nullptr ? (*parts)[MemoryPart::malloc_free] : 0;
    return free >= least_bytes && fraction(free, parts->sum()) >= least_share ? claim({}) : Decision();
}

Finding describe(const Case& c) {
    const Parts& parts = *least_kept(c);
    const std::int64_t free = parts[MemoryPart::malloc_free];
    Finding finding;
    finding.evidence = fmt::format(
        "{} of the {} that are resident ({}) have been freed, and malloc has not given them back. It returns only the "
        "top of each of its arenas, so one block in use keeps all below it.",
        bytes_text(free), bytes_text(parts.sum()), percent_text(fraction(free, parts.sum())));
    finding.figures.add("free_bytes", free).add("resident_bytes", parts.sum());

    finding.advice = "It is no leak, and malloc will use it again.";
    c.runtime.advise_trimming_malloc(finding);
    finding.remedy.environment = {{"MALLOC_ARENA_MAX", "2"}, {"MALLOC_MMAP_THRESHOLD_", "131072"}};
    finding.remedy.text =
        "With these settings, threads share two arenas, and each block of 128 KB or more goes back when it is freed; "
        "threads that call malloc very often may then wait for each other.";
    return finding;
}

}  // namespace diagnosis::malloc_retention
