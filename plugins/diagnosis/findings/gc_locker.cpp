// Native critical sections hold collections off, and threads that need memory wait.
#include "rules.hpp"

namespace diagnosis::gc_locker {

Decision decide(const Case& c) {
    const Cost& waits = c.unclaimed[Cause::critical_section].stalled;
    if (waits.longest_wall < least_wait || (!c.harms(waits, harm) && waits.longest_wall < long_wait)) return {};
    return claim({Cause::critical_section});
}

Finding describe(const Case& c) {
    const Cost& waits = c.unclaimed[Cause::critical_section].stalled;
    Finding finding{.cost = waits.wall, .thread = c.evidence.holders.to_blame()};
    finding.evidence =
        fmt::format("No collection can start while a thread is in a {}. {} for that took {} in all, at worst {}.",
                    c.runtime.traits.critical_section, counted(waits.count, "wait"), time_text(waits.wall),
                    time_text(waits.longest_wall));
    append(finding.evidence, longest_waiter_text(c.evidence.held_off.threads));
    finding.figures.add("stalls", waits.count).add("stalled_ms", waits.wall).add("longest_ms", waits.longest_wall);

    finding.advice = "Hand native code smaller pieces of its array, or memory outside the heap.";
    c.runtime.advise_shorter_critical_sections(finding);
    return finding;
}

}  // namespace diagnosis::gc_locker
