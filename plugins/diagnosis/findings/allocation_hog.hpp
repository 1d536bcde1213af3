// One of several threads, or one line in several threads, makes most of the garbage.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

struct Hog {
    bool is_thread;
    std::int64_t bytes;
    double part;
    std::optional<Code> code;
};

/// To name the one thread that does all of a program's work would say nothing, so there must be another that works.
inline std::optional<Hog> hog_of(const Evidence& evidence) {
    const auto& [threads, lines] = evidence.allocators;
    const auto first = threads.top(2);
    if (first.size() < 2 || threads.part(first[1]) < 0.01) return std::nullopt;
    const auto line = lines.top();
    const double of_line = line ? fraction(line->amount, lines.total()) : 0;
    if (const auto thread = threads.dominant())
        return Hog{true, thread->amount, threads.part(*thread), of_line >= 0.1 ? line : std::nullopt};
    if (of_line >= 0.4) return Hog{false, line->amount, of_line, line};
    return std::nullopt;
}

inline Found find_allocation_hog(Case& c) {
    const auto hog = hog_of(c.evidence);
    const Cost garbage = c.unclaimed[Cause::garbage].stopped;
    Cost cost = garbage;
    cost.add(c.unclaimed[Cause::no_memory].stalled);
    // A concurrent collector is meant to use some processors; it harms when it takes many.
    const Ns beside = c.concurrent_cost(c.unclaimed.sum({Cause::garbage, Cause::old_generation}));
    if (ratio(beside, c.elapsed) >= 0.2) cost.add({0, beside, beside});
    if (!hog || c.evidence.pauses.count < 5 || !c.harms(cost, 0.08, 2 * noticeable)) return {};
    const Cost collecting = c.unclaimed.sum({Cause::garbage, Cause::survivors, Cause::old_generation}).stopped;
    c.claim({Cause::garbage, Cause::survivors, Cause::old_generation});
    Finding finding{.cost = collecting.wall + (ratio(beside, c.elapsed) >= 0.2 ? beside : Ns{}),
                    .thread = c.evidence.allocators.threads.to_blame(),
                    .code = hog->code};
    const double rate = static_cast<double>(hog->bytes) / in_seconds(c.now - c.evidence.from);
    finding.evidence = fmt::format("This {} allocated {} ({}/s), {} of all. Collecting took {}.",
                                   hog->is_thread ? "thread" : "line", bytes_text(hog->bytes), size_text(rate),
                                   percent_text(hog->part), c.took(finding.cost.value_or(Ns{})));
    finding.figures.add("allocated_bytes", hog->bytes)
        .add("allocation_bytes_per_s", rate)
        .add("share_percent", 100 * hog->part);

    finding.advice = hog->code ? "Reuse or avoid the objects that this line makes."
                               : "Reuse or avoid that thread's commonest objects.";
    if (!hog->code && !c.setup.is_jdk_before(11))
        append(finding.advice, "With the doctor's option evidence: full, it names their line.");
    if (c.setup.is_jvm()) c.advise_larger_heap(finding, 4 * c.memory.heap.limit().value_or(0));
    return finding;
}

inline constexpr Rule allocation_hog{"allocation-hog",
                                     85,
                                     Threads::hook_name,
                                     nullptr,
                                     {"heap-growth", "gc-thrash", "slow-references", "large-objects",
                                      "evacuation-failure", "card-storm", "default-serial"},
                                     find_allocation_hog};

}  // namespace diagnosis
