// Collections walk the same live objects again and again, and free little.
#include "rules.hpp"

namespace diagnosis::futile_collections {

Decision decide(const Case& c) {
    const Cost& futile = c.unclaimed[Cause::futile].stopped;
    if (futile.count < least_pauses || !c.harms(futile, harm)) return {};
    return claim({Cause::futile});
}

Finding describe(const Case& c) {
    const Cost& futile = c.unclaimed[Cause::futile].stopped;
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
    c.runtime.advise_fewer_futile_collections(finding, c);
    return finding;
}

}  // namespace diagnosis::futile_collections
