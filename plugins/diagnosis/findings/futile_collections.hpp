// Collections walk the same live objects again and again, and free little.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_futile_collections(Case& c) {
    const Cost futile = c.unclaimed[Cause::futile].stopped;
    if (futile.count < 3 || !c.harms(futile, 0.08, 2 * noticeable)) return {};
    c.claim({Cause::futile});
    const Blame& triggers = c.evidence.triggers;
    Finding finding{.cost = futile.wall};
    if (const auto code = triggers.code.top(); code && code->amount >= triggers.code.total() / 4) finding.code = code;
    finding.evidence =
        fmt::format("{} took {}, at worst {}, and freed {} in all. Their time went in walking objects that stay alive.",
                    counted(futile.count, "collection"), c.took(futile.wall), time_text(futile.longest_wall),
                    counted(c.evidence.futile_freed, "object"));
    if (finding.code) append(finding.evidence, "The stack is of the allocations that set most of them off.");
    finding.figures.add("collections", futile.count)
        .add("paused_ms", futile.wall)
        .add("longest_ms", futile.longest_wall)
        .add("freed_objects", c.evidence.futile_freed);

    finding.advice = "Collect less often.";
    if (c.setup.is(Collector::cpython)) {
        const std::int64_t threshold =
            std::clamp<std::int64_t>(10 * c.setup.number("threshold0").value_or(0), 100'000, 1'000'000'000);
        finding.remedy.code = fmt::format("gc.set_threshold({})", threshold);
        finding.advice = finding.remedy.code +
                         " at start-up makes collections rarer, at the price of freeing cycles later. If the data is "
                         "loaded once, gc.freeze() after that takes it out of every later collection.";
    }
    return finding;
}

inline constexpr Rule futile_collections{"futile-collections",   55, PauseEnd::hook_name, nullptr, {},
                                         find_futile_collections};

}  // namespace diagnosis
