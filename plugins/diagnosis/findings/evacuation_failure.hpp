// There is no room to copy the survivors of a young collection.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_evacuation_failure(Case& c) {
    const Entry failed = c.unclaimed[Cause::evacuation_failure];
    if (c.evidence.failed_evacuations == 0 ||
        (!c.harms(failed.stopped, 0.02) && failed.stopped.longest_work < 2 * noticeable))
        return {};
    c.claim({Cause::evacuation_failure});
    Finding finding{.cost = failed.stopped.wall};
    finding.evidence = fmt::format(
        "{} found no free space to copy survivors to. With the full collections that followed, that took {}, at worst "
        "{}.",
        counted(c.evidence.failed_evacuations, "collection"), c.took(failed.stopped.wall),
        time_text(failed.stopped.longest_wall));
    finding.figures = Case::figures_of(failed)
                          .add("failures", c.evidence.failed_evacuations)
                          .add("live_bytes", c.memory.heap.most_live());

    finding.advice = "The heap needs free space for all that survives in the young generation.";
    if (c.setup.is(Collector::cms)) {
        append(finding.advice,
               "Under CMS the cause is often a cycle that starts too late, or a fragmented old generation: lower "
               "-XX:CMSInitiatingOccupancyFraction, with -XX:+UseCMSInitiatingOccupancyOnly, or move to G1.");
        return finding;
    }
    const std::int64_t limit = c.memory.heap.limit().value_or(0);
    c.advise_larger_heap(finding, 2 * limit);
    // A young generation of a fixed size would go on copying as often, and that is most of what is left of the harm.
    const auto young = c.setup.number("MaxNewSize");
    const bool is_fixed = c.setup.chooser("MaxNewSize") == Chooser::user || c.setup.chooser("NewSize") == Chooser::user;
    if (is_fixed && young > 0 && young <= limit / 2 && c.setup.affordable(2 * limit, limit) == 2 * limit) {
        finding.remedy.flags.push_back("-Xmn" + flag_size(2 * young.value_or(0)));
        append(finding.advice, "Let the young generation keep its share: " + finding.remedy.flags.back() + ".");
    }
    return finding;
}

inline constexpr Rule evacuation_failure{"evacuation-failure",
                                         70,
                                         PauseEnd::hook_name,
                                         nullptr,
                                         {"heap-growth", "gc-thrash", "large-objects", "slow-references"},
                                         find_evacuation_failure};

}  // namespace diagnosis
