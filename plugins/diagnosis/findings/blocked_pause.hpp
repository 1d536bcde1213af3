// Pauses are long because the collector waits for something other than a CPU.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_blocked_pause(Case& c) {
    const Cost blocked = c.unclaimed[Cause::blocked].stopped;
    if (!(blocked.count >= 3 && c.harms(blocked, 0.03, 2 * noticeable)) && blocked.longest_wall < 5 * noticeable)
        return {};
    // A quota keeps a pause from running too, and a log cannot tell that from I/O.
    const bool measured = c.evidence.known_blocked >= blocked.wall / 2;
    if (!measured && c.evidence.throttled >= blocked.wall / 2) return {};
    c.claim({Cause::blocked});
    Finding finding{.cost = blocked.wall};
    finding.evidence = fmt::format("In {}, the collector {} for {}, at worst {}.", counted(blocked.count, "stop"),
                                   measured ? "was blocked in the kernel" : "used almost no CPU time",
                                   c.took(blocked.wall), time_text(blocked.longest_wall));
    const std::int64_t faults = c.evidence.major_faults;
    if (faults > 0) append(finding.evidence, counted(faults, "page fault") + " had to read from a disk.");
    if (!measured)
        append(finding.evidence,
               "The log does not say whether it waited for I/O, for swap, or on a machine with no CPU to spare.");
    finding.figures.add("stops", blocked.count).add("blocked_ms", blocked.wall).add("longest_ms", blocked.longest_wall);
    if (measured) finding.figures.add("major_faults", faults);

    if (faults > blocked.count) {
        finding.advice =
            "The heap is being read back from swap. Give the process enough memory to hold all of its heap, or turn "
            "swap off for it.";
        return finding;
    }
    finding.advice =
        "Look for a GC log that is written to a busy disk or a slow pipe, since the runtime writes it while the "
        "program is stopped. Put that log on a tmpfs, or log less.";
    if (c.setup.is_hotspot() && c.setup.major_version >= 17) {
        append(finding.advice, "-Xlog:async writes it from another thread.");
        if (measured) finding.remedy.flags = {"-Xlog:async"};
    }
    return finding;
}

inline constexpr Rule blocked_pause{"blocked-pause", 15, PauseEnd::hook_name, nullptr, {}, find_blocked_pause};

}  // namespace diagnosis
