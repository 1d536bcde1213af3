// The allocator keeps a large share of the process resident, though it is free.
#include "rules.hpp"

namespace diagnosis::malloc_retention {
namespace {

/// The reading of the last third of the time in which least was free. Where readings are costly, and so far apart, it
/// is the lesser of the last two, if the process has not shrunk since.
const Parts* least_kept(const Case& c) {
    const auto points = c.memory.resident.points(false);
    if (points.size() < 2 || c.now - points.front().time < least_time) return nullptr;
    const Ns from = c.now - (c.now - points.front().time) / 3;
    if (points.back().time < from && c.memory.resident.latest()->resident_bytes < points.back().parts.sum() / 10 * 9)
        return nullptr;
    const auto recent =
        std::find_if(points.begin(), points.end() - 2, [&](const auto& point) { return point.time >= from; });
    const auto free_in = [](const auto& point) { return point.parts[MemoryPart::malloc_free]; };
    return &std::ranges::min_element(recent, points.end(), {}, free_in)->parts;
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
