// Objects are promoted and soon die, because the young generation is too small for them to die in.
#pragma once

#include <bit>

#include "../rule.hpp"
#include "allocation_hog.hpp"
#include "small_heap.hpp"

namespace diagnosis {

inline void advise_larger_semi_space(const Case& c, Finding& finding, std::int64_t eden) {
    // V8 keeps three spaces of that size.
    const std::int64_t has = std::max(c.setup.number("max-semi-space-size").value_or(0), eden);
    // If most objects are promoted, they live far longer than a collection. A space that they only just outlive would
    // copy them twice, and cost more.
    const bool most = fraction(c.evidence.flow.promoted, c.evidence.flow.allocated) >= 0.5;
    const std::int64_t wanted = std::max(4 * has, most ? std::min(16 * has, 128 * megabyte) : 0);
    const auto size = c.setup.affordable(3 * wanted, 3 * has);
    if (!size) return;
    const auto megabytes = std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(*size / 3 / megabyte, 2)));
    finding.remedy.flags = {fmt::format("--min-semi-space-size={}", megabytes),
                            fmt::format("--max-semi-space-size={}", megabytes)};
    append(finding.advice, "Set " + finding.remedy.flags[1] + ".");
}

/// .NET's setting is for each heap, and server GC has one for each processor.
inline void advise_larger_generation_0(const Case& c, Finding& finding, std::int64_t eden) {
    const auto heaps = static_cast<std::int64_t>(
        c.setup.is_dotnet_server ? c.setup.number("GCHeapCount").value_or(std::ceil(c.setup.processors.value_or(1)))
                                 : 1);
    // Generation 0 must leave room for the rest of the heap.
    const std::int64_t room = c.setup.heap_max_bytes.value_or(c.setup.memory_limit_bytes.value_or(8 * eden)) / 4;
    const std::int64_t size = std::min(std::max(4 * eden, 32 * megabyte), room);
    if (size < 2 * eden || heaps < 1) return append(finding.advice, "The heap has no room for one, so allow it more.");
    const std::string each = set_dotnet_size(finding, "GCgen0size", size / heaps);
    if (c.setup.number("GCgen0MaxBudget") > 0) set_dotnet_size(finding, "GCgen0MaxBudget", size / heaps);
    append(finding.advice, fmt::format("Raise generation 0 to {}{}.", each, heaps > 1 ? " in each heap" : ""));
}

/// Eden is four fifths of the young generation. The heap grows if the old generation would be left too little.
inline void advise_larger_young(const Case& c, Finding& finding, std::int64_t eden) {
    const auto limit = c.memory.heap.limit();
    if (!limit) return;
    const std::int64_t young = 4 * (eden / 4 * 5);
    const std::int64_t needed = young + c.memory.heap.most_live().value_or(0) / 2 * 3;
    if (needed > *limit) {
        c.advise_larger_heap(finding, young + *limit);
        if (c.setup.affordable(std::max(young + *limit, *limit / 2 * 3), *limit) < needed) return;
    }
    finding.remedy.flags.push_back("-Xmn" + flag_size(young));
    append(finding.advice, "Set " + finding.remedy.flags.back() + ".");
}

/// Only what the runtime `reported` is called promoted, if it reports that at all. The heap also keeps survivors that
/// are still young, and what V8 allocates straight into the old generation.
inline std::string promotion_text(const Flow& flow, std::optional<std::int64_t> reported) {
    const std::int64_t promoted = reported.value_or(flow.promoted);
    const bool is_all = promoted >= flow.promoted / 10 * 9;
    const std::int64_t kept = is_all ? promoted : flow.promoted;
    const std::string share =
        fmt::format("{} of it ({})", percent_text(std::min(1.0, fraction(kept, flow.allocated))), bytes_text(kept));
    return fmt::format("{}. Collections of the old generation then freed {} of {}.",
                       is_all ? "promoted " + share : share + " outlived them; they promoted " + bytes_text(promoted),
                       bytes_text(std::min(flow.died_old, kept)), is_all ? "that" : "what had outlived them");
}

inline Found find_premature_promotion(Case& c) {
    const Flow& flow = c.evidence.flow;
    if (flow.local_pauses < 5 || fraction(flow.promoted, flow.allocated) < 0.05 ||
        fraction(flow.died_old, flow.promoted) < 0.3)
        return {};
    // If the young generation has its fair share of the heap, the fault is with whatever fills it so fast.
    const bool small_young = fraction(flow.allocated, flow.committed) < 0.15 || c.setup.is(Collector::v8);
    if (!small_young && hog_of(c.evidence)) return {};
    const Cost cost = c.unclaimed.sum({Cause::garbage, Cause::survivors, Cause::old_generation}).stopped;
    if (!c.harms(cost, 0.04, 2 * noticeable)) return {};
    c.claim({Cause::garbage, Cause::survivors, Cause::old_generation});
    Finding finding{.cost = cost.wall};
    const std::int64_t eden = flow.allocated / flow.local_pauses;
    finding.evidence = fmt::format("Young collections came every {} of allocation, and {} All that took {}.",
                                   bytes_text(eden), promotion_text(flow, c.evidence.promoted), c.took(cost.wall));
    if (const auto code = c.evidence.allocators.code.top();
        code && code->amount >= c.evidence.allocators.code.total() / 2) {
        finding.code = code;
        append(finding.evidence, "This line allocates most.");
    }
    finding.figures.add("promoted_bytes", c.evidence.promoted.value_or(flow.promoted))
        .add("survived_bytes", std::max(flow.promoted, c.evidence.promoted.value_or(0)))
        .add("died_old_bytes", flow.died_old)
        .add("eden_bytes", eden)
        .add("paused_ms", cost.wall);

    finding.advice = "A larger young generation gives these objects time to die in it.";
    if (c.setup.is(Collector::v8)) advise_larger_semi_space(c, finding, eden);
    if (c.setup.is(Collector::ruby)) advise_more_slots(c, finding);
    // G1 sizes its young generation to meet its goal for pauses, which a fixed size would switch off.
    if (c.setup.is(Collector::g1) && c.setup.chooser("MaxNewSize") != Chooser::user &&
        c.setup.chooser("NewSize") != Chooser::user) {
        append(finding.advice,
               "G1 makes it larger in a larger heap, or with a higher -XX:MaxGCPauseMillis. If -Xmn is set, raise or "
               "remove it.");
        c.advise_larger_heap(finding, 4 * c.memory.heap.limit().value_or(0));
    } else if (c.setup.is_jvm()) {
        advise_larger_young(c, finding, eden);
    } else if (c.setup.is(Collector::dotnet)) {
        advise_larger_generation_0(c, finding, eden);
    }
    return finding;
}

inline constexpr Rule premature_promotion{
    "premature-promotion",
    80,
    PauseEnd::hook_name,
    nullptr,
    {"heap-growth", "gc-thrash", "slow-references", "large-objects", "evacuation-failure", "card-storm"},
    find_premature_promotion};

}  // namespace diagnosis
