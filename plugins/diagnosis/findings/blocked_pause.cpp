// Pauses are long because the collector waits for something other than a CPU.
#include "rules.hpp"

namespace diagnosis::blocked_pause {
namespace {

bool was_measured(const Case& c) { return c.evidence.known_blocked >= c.unclaimed[Cause::blocked].stopped.wall / 2; }

}  // namespace

Decision decide(const Case& c) {
    const Cost& blocked = c.unclaimed[Cause::blocked].stopped;
    if (!(blocked.count >= least_stops && c.harms(blocked, harm)) && blocked.longest_wall < long_block) return {};
    // A quota keeps a pause from running too, and a log cannot tell that from I/O.
    if (!was_measured(c) && c.evidence.throttled >= blocked.wall / 2) return {};
    return claim({Cause::blocked});
}

Finding describe(const Case& c) {
    const Cost& blocked = c.unclaimed[Cause::blocked].stopped;
    const bool measured = was_measured(c);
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
    c.runtime.advise_asynchronous_log(finding, measured);
    return finding;
}

}  // namespace diagnosis::blocked_pause
