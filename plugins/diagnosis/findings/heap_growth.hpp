// What survives global collections keeps growing.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

/// A leak is fatal if the heap would be full within this time.
inline constexpr Ns soon = 10min;

inline Found find_heap_growth(Case& c) {
    auto growth = c.memory.heap.growth(c.now, c.runs_on);
    if (!growth && c.memory.sampled_heap) growth = c.memory.sampled_heap->growth(c.now, c.runs_on);
    // A JVM always has a limit. Where its log does not show it, a few seconds of growth are only its start.
    if (!growth || (!growth->limit_bytes && c.setup.is_jvm() && growth->during.length() < 30s)) return {};
    const Cost cost = c.unclaimed.sum({Cause::survivors, Cause::old_generation}).stopped;
    c.claim({Cause::survivors, Cause::old_generation});
    Finding finding{.cost = cost.wall, .code = c.memory.sites.growing()};
    finding.evidence = fmt::format("{} rose steadily from {} to {} in {} ({}/s).",
                                   c.memory.trend_is_of_size ? "The size of the heap, which follows the live data,"
                                                             : "What survives collections of the whole heap",
                                   bytes_text(growth->from_bytes), bytes_text(growth->to_bytes),
                                   time_text(growth->during.length()), size_text(growth->per_second()));
    finding.figures.add("from_bytes", growth->from_bytes)
        .add("to_bytes", growth->to_bytes)
        .add("growth_bytes_per_s", growth->per_second());
    if (const auto limit = growth->limit_bytes) {
        const double seconds_left =
            static_cast<double>(std::max<std::int64_t>(*limit - growth->to_bytes, 0)) / growth->per_second();
        append(finding.evidence, fmt::format("That is {} of the {} allowed; at this rate the rest lasts {}.",
                                             percent_text(fraction(growth->to_bytes, *limit)), bytes_text(*limit),
                                             time_text(scaled(1s, seconds_left))));
        finding.figures.add("limit_bytes", limit).add("time_left_s", seconds_left);
        // A heap that is still mostly empty may be warming up, however fast it grows.
        finding.fatal = seconds_left < in_seconds(soon) && growth->to_bytes >= *limit / 2;
    }
    if (finding.code) append(finding.evidence, growing_line_text(c.memory.sites));

    // A leak has a few lines behind it. What a compiler or a batch job builds up comes from many, and has an end.
    if (!c.runs_on && !c.memory.exhausted && finding.code &&
        fraction(finding.code->amount, growth->to_bytes - growth->from_bytes) < 0.15) {
        finding.fatal = false;
        finding.advice =
            "The growth is spread over many lines, and the program ended before its heap did. So this may be data that "
            "its work needs, and no leak.";
        c.advise_larger_heap(finding, 3 * growth->to_bytes);
        return finding;
    }
    finding.advice =
        "Look for a cache, queue or list of listeners that has no bound. If the data is meant to stay, allow more "
        "memory.";
    if (c.setup.is_jdk_before(11)) {
        append(finding.advice, "Two runs of jmap -histo:live, some time apart, show which classes grow.");
    } else if (c.setup.is(Collector::dotnet)) {
        append(finding.advice, "Two runs of dotnet-gcdump, some time apart, show which types grow.");
    } else if (!finding.code && c.memory.sites.is_sampled()) {
        append(finding.advice, "Too few samples have survived to name the line; a longer trace gathers more.");
    } else if (!finding.code && c.setup.is_hotspot()) {
        append(finding.advice, "gctap attach, with the doctor's option evidence: full, names the line.");
    }
    return finding;
}

inline constexpr Rule heap_growth{"heap-growth",   60, CycleEnd::hook_name, nullptr, {"slow-references"},
                                  find_heap_growth};

}  // namespace diagnosis
