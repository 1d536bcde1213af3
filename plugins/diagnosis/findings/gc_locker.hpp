// Native critical sections hold collections off, and threads that need memory wait.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_gc_locker(Case& c) {
    const Cost waits = c.unclaimed[Cause::critical_section].stalled;
    // A holder that loses its CPU for a time slice makes short waits, whatever it does.
    if (waits.longest_wall < 30ms || (!c.harms(waits, 0.03, 2 * noticeable) && waits.longest_wall < 3 * noticeable))
        return {};
    c.claim({Cause::critical_section});
    Finding finding{.cost = waits.wall, .thread = c.evidence.holders.to_blame()};
    finding.evidence = fmt::format(
        "No collection can start while a thread is in a JNI critical section. {} for that took {} in all, at worst {}.",
        counted(waits.count, "wait"), time_text(waits.wall), time_text(waits.longest_wall));
    for (const auto& held : c.evidence.held_off.threads.top_pools(1)) {
        append(finding.evidence, fmt::format("\"{}\" waited most: {}.", held.name, time_text(Ns(held.amount))));
    }
    finding.figures.add("stalls", waits.count).add("stalled_ms", waits.wall).add("longest_ms", waits.longest_wall);
    finding.advice =
        "Hand native code, such as a Deflater or an Inflater, smaller pieces of its array, or a direct buffer. From "
        "JDK 22, G1 collects during such sections.";
    return finding;
}

inline constexpr Rule gc_locker{"gc-locker", 35, Stall::hook_name, nullptr, {}, find_gc_locker};

}  // namespace diagnosis
