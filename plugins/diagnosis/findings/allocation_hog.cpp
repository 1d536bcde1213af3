// One of several threads, or one line in several threads, makes most of the garbage.
#include "allocation_hog.hpp"

#include "rules.hpp"

namespace diagnosis::allocation_hog {
namespace {

Ns concurrent_harm(const Case& c) {
    const Ns beside = c.concurrent_cost(c.unclaimed.sum({Cause::garbage, Cause::old_generation}));
    return ratio(beside, c.elapsed) >= least_concurrent_share ? beside : Ns{};
}

}  // namespace

std::optional<Hog> hog_of(const Evidence& evidence) {
    const auto& [threads, lines] = evidence.allocators;
    const auto first = threads.top(2);
    if (first.size() < 2 || threads.part(first[1]) < least_share_of_second_thread) return std::nullopt;
    const auto line = evidence.top_allocator();
    const double of_line = line ? fraction(line->amount, lines.total()) : 0;
    if (const auto thread = threads.dominant())
        return Hog{true, thread->amount, threads.part(*thread), of_line >= 0.1 ? line : std::nullopt};
    if (line && of_line >= least_share_of_line) return Hog{false, line->amount, of_line, line};
    return std::nullopt;
}

Decision decide(const Case& c) {
    Cost cost = c.unclaimed[Cause::garbage].stopped;
    cost.add(c.unclaimed[Cause::no_memory].stalled);
    cost.add({0, concurrent_harm(c), concurrent_harm(c)});
    if (!hog_of(c.evidence) || c.evidence.pauses.count < least_pauses || !c.harms(cost, harm)) return {};
    return claim(ordinary_causes);
}

Finding describe(const Case& c) {
    const Hog hog = hog_of(c.evidence).value();
    const Ns cost = c.unclaimed.sum(ordinary_causes).stopped.wall + concurrent_harm(c);
    const double rate = static_cast<double>(hog.bytes) / in_seconds(c.now - c.evidence.from);
    Finding finding{.cost = cost, .thread = c.evidence.allocators.threads.to_blame(), .code = hog.code};
    finding.evidence = fmt::format("This {} allocated {} ({}/s), {} of all. Collecting took {}.",
                                   hog.is_thread || !hog.code ? "thread" : hog.code->noun(), bytes_text(hog.bytes),
                                   size_text(rate), percent_text(hog.part), c.took(cost));
    finding.figures.add("allocated_bytes", hog.bytes)
        .add("allocation_bytes_per_s", rate)
        .add("share_percent", 100 * hog.part);

    finding.advice = hog.code ? fmt::format("Reuse or avoid the objects that this {} makes.", hog.code->noun())
                              : "Reuse or avoid that thread's commonest objects.";
    if (!hog.code && c.runtime.traits.can_sample_allocations)
        append(finding.advice, "With the doctor's option evidence: full, it names their line.");
    c.runtime.advise_room_for_garbage(finding, c);
    return finding;
}

}  // namespace diagnosis::allocation_hog
