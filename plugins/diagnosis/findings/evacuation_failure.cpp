// There is no room to copy the survivors of a young collection.
#include "rules.hpp"

namespace diagnosis::evacuation_failure {

Decision decide(const Case& c) {
    const Cost& cost = c.unclaimed[Cause::evacuation_failure].stopped;
    if (c.evidence.failed_evacuations == 0 || (!c.harms(cost, harm) && cost.longest_work < long_pause)) return {};
    return claim({Cause::evacuation_failure});
}

Finding describe(const Case& c) {
    const Entry& failed = c.unclaimed[Cause::evacuation_failure];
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
    c.runtime.advise_room_to_evacuate(finding, c);
    return finding;
}

}  // namespace diagnosis::evacuation_failure
