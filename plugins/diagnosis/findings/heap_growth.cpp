// What survives global collections keeps growing.
#include "rules.hpp"

namespace diagnosis::heap_growth {
namespace {

constexpr Causes causes{Cause::survivors, Cause::old_generation};

std::optional<Growth> growth_of(const Case& c) {
    const auto growth = c.memory.heap.growth(c.now, c.runs_on);
    return growth || !c.memory.sampled_heap ? growth : c.memory.sampled_heap->growth(c.now, c.runs_on);
}

double seconds_left(const Growth& growth, std::int64_t limit) {
    return static_cast<double>(std::max<std::int64_t>(limit - growth.to_bytes, 0)) / growth.per_second();
}

bool may_be_no_leak(const Case& c, const Growth& growth) {
    const auto& line = c.memory.sites.growing();
    return !c.runs_on && !c.memory.exhausted && line &&
           fraction(line->amount, growth.to_bytes - growth.from_bytes) < least_share_of_line;
}

/// A heap that is still mostly empty may be warming up, however fast it grows.
bool is_fatal(const Case& c, const Growth& growth) {
    const auto limit = growth.limit_bytes;
    return limit && seconds_left(growth, *limit) < in_seconds(soon) &&
           fraction(growth.to_bytes, *limit) >= least_fill && !may_be_no_leak(c, growth);
}

}  // namespace

Decision decide(const Case& c) {
    const auto growth = growth_of(c);
    if (!growth) return {};
    const bool limit_is_unknown = !growth->limit_bytes && c.runtime.traits.always_has_heap_limit;
    if (limit_is_unknown && growth->during.length() < least_time_with_unknown_limit) return {};
    return claim(causes);
}

Finding describe(const Case& c) {
    const Growth growth = growth_of(c).value();
    Finding finding{
        .cost = c.unclaimed.sum(causes).stopped.wall, .code = c.memory.sites.growing(), .fatal = is_fatal(c, growth)};
    finding.evidence = fmt::format("{} rose steadily from {} to {} in {} ({}/s).",
                                   c.memory.trend_is_of_size ? "The size of the heap, which follows the live data,"
                                                             : "What survives collections of the whole heap",
                                   bytes_text(growth.from_bytes), bytes_text(growth.to_bytes),
                                   time_text(growth.during.length()), size_text(growth.per_second()));
    finding.figures.add("from_bytes", growth.from_bytes)
        .add("to_bytes", growth.to_bytes)
        .add("growth_bytes_per_s", growth.per_second());
    if (const auto limit = growth.limit_bytes) {
        const double left = seconds_left(growth, *limit);
        append(finding.evidence, fmt::format("That is {} of the {} allowed; at this rate the rest lasts {}.",
                                             percent_text(fraction(growth.to_bytes, *limit)), bytes_text(*limit),
                                             time_text(scaled(1s, left))));
        finding.figures.add("limit_bytes", limit).add("time_left_s", left);
    }
    if (finding.code) append(finding.evidence, growing_line_text(c.memory.sites));

    if (may_be_no_leak(c, growth)) {
        finding.advice =
            "The growth is spread over many lines, and the program ended before its heap did. So this may be data that "
            "its work needs, and no leak.";
        c.runtime.advise_larger_heap(finding, c, 3 * growth.to_bytes);
        return finding;
    }
    finding.advice =
        "Look for a cache, queue or list of listeners that has no bound. If the data is meant to stay, allow more "
        "memory.";
    c.runtime.advise_finding_leak(finding, c);
    return finding;
}

}  // namespace diagnosis::heap_growth
