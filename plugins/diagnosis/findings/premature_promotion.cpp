// Objects are promoted and soon die, because the young generation is too small for them to die in.
#include "allocation_hog.hpp"
#include "rules.hpp"
#include "sizes.hpp"

namespace diagnosis::premature_promotion {
namespace {

/// Only what the runtime `reported` is called promoted, if it reports that at all. The heap also keeps survivors that
/// are still young, and what the runtime allocates straight into the old generation.
std::string promotion_text(const Flow& flow, std::optional<std::int64_t> reported) {
    const std::int64_t promoted = reported.value_or(flow.promoted);
    const bool is_all = promoted >= flow.promoted / 10 * 9;
    const std::int64_t kept = is_all ? promoted : flow.promoted;
    const std::string share =
        fmt::format("{} of it ({})", percent_text(std::min(1.0, fraction(kept, flow.allocated))), bytes_text(kept));
    return fmt::format("{}. Collections of the old generation then freed {} of {}.",
                       is_all ? "promoted " + share : share + " outlived them; they promoted " + bytes_text(promoted),
                       bytes_text(std::min(flow.died_old, kept)), is_all ? "that" : "what had outlived them");
}

}  // namespace

Decision decide(const Case& c) {
    const Flow& flow = c.evidence.flow;
    if (flow.local_pauses < least_pauses || fraction(flow.promoted, flow.allocated) < least_promoted ||
        fraction(flow.died_old, flow.promoted) < least_died)
        return {};
    // If the young generation has its fair share of the heap, the fault is with whatever fills it so fast.
    const bool small_young =
        fraction(flow.allocated, flow.committed) < fair_young_share || c.runtime.traits.young_is_always_small;
    if (!small_young && allocation_hog::hog_of(c.evidence)) return {};
    if (!c.harms(c.unclaimed.sum(ordinary_causes).stopped, harm)) return {};
    return claim(ordinary_causes);
}

Finding describe(const Case& c) {
    const Flow& flow = c.evidence.flow;
    const Ns paused = c.unclaimed.sum(ordinary_causes).stopped.wall;
    const std::int64_t eden = flow.mean_eden();
    Finding finding{.cost = paused};
    finding.evidence = fmt::format("Young collections came every {} of allocation, and {} All that took {}.",
                                   bytes_text(eden), promotion_text(flow, c.evidence.promoted), c.took(paused));
    if (const auto code = c.evidence.top_allocator();
        code && code->amount >= c.evidence.allocators.code.total() / 2 && c.memory.sites.survives(code->stack)) {
        finding.code = code;
        append(finding.evidence, allocating_line_text(*code, c.evidence.allocators.code));
    }
    finding.figures.add("promoted_bytes", c.evidence.promoted.value_or(flow.promoted))
        .add("survived_bytes", std::max(flow.promoted, c.evidence.promoted.value_or(0)))
        .add("died_old_bytes", flow.died_old)
        .add("eden_bytes", eden)
        .add("in_flight_bytes", bytes_in_flight(c))
        .add("paused_ms", paused);

    finding.advice = "A larger young generation gives these objects time to die in it.";
    c.runtime.advise_larger_young(finding, c);
    return finding;
}

}  // namespace diagnosis::premature_promotion
