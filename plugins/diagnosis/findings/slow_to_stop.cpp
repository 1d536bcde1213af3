// One thread runs on after the others have stopped, and they all wait for it.
#include "rules.hpp"

namespace diagnosis::slow_to_stop {

Decision decide(const Case& c) {
    const Cost& waits = c.evidence.slow_stops;
    if (waits.count == 0 || (!c.harms(waits, harm) && waits.longest_work < long_wait)) return {};
    return claim({Cause::reaching});
}

Finding describe(const Case& c) {
    const Cost& waits = c.evidence.slow_stops;
    const Blame& last = c.evidence.last_to_stop;
    Finding finding{.cost = waits.wall, .thread = last.threads.to_blame(), .code = last.code.top()};
    finding.evidence = fmt::format("{} waited {} for the last thread, at worst {}, while the others were stopped.",
                                   counted(waits.count, "stop"), c.took(waits.wall), time_text(waits.longest_wall));
    if (const auto culprit = last.threads.dominant())
        append(finding.evidence, percent_text(last.threads.part(*culprit)) + " of that wait was for this thread.");
    finding.figures.add("stops", waits.count).add("waited_ms", waits.wall).add("longest_ms", waits.longest_wall);

    finding.advice =
        "Find what the last thread does between two checks for a stop, such as a long loop, or a copy or fill of a "
        "huge array, and cut it into pieces.";
    c.runtime.advise_checks_in_loops(finding);
    return finding;
}

}  // namespace diagnosis::slow_to_stop
