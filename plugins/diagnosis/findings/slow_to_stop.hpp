// One thread runs on after the others have stopped, and they all wait for it.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_slow_to_stop(Case& c) {
    const Cost& waits = c.evidence.slow_stops;
    if (waits.count == 0 || (!c.harms(waits, 0.01) && waits.longest_work < noticeable)) return {};
    c.claim({Cause::reaching});
    const Blame& last = c.evidence.last_to_stop;
    Finding finding{.cost = waits.wall, .thread = last.threads.to_blame(), .code = last.code.top()};
    finding.evidence = fmt::format("{} waited {} for the last thread, at worst {}, while the others stood still.",
                                   counted(waits.count, "stop"), c.took(waits.wall), time_text(waits.longest_wall));
    if (const auto culprit = last.threads.dominant()) {
        append(finding.evidence, percent_text(last.threads.part(*culprit)) + " of that wait was for this thread.");
    }
    finding.figures.add("stops", waits.count).add("waited_ms", waits.wall).add("longest_ms", waits.longest_wall);

    finding.advice =
        "Find what the last thread does between two checks for a stop, such as a long loop, or a copy or fill of a "
        "huge array, and cut it into pieces.";
    const auto polls_in_loops = c.setup.number("UseCountedLoopSafepoints");
    if (c.setup.is_jdk_before(8)) return finding;
    if (polls_in_loops == 0 || (!polls_in_loops && c.setup.is_jdk_before(10)) ||
        (!polls_in_loops && c.setup.is({Collector::serial, Collector::parallel, Collector::cms}))) {
        finding.remedy.flags = {"-XX:+UseCountedLoopSafepoints"};
        if (!c.setup.is_jdk_before(10)) finding.remedy.flags.emplace_back("-XX:LoopStripMiningIter=1000");
        append(finding.advice,
               "This JVM leaves those checks out of counted loops, and -XX:+UseCountedLoopSafepoints puts them back.");
    } else if (!polls_in_loops && c.setup.is_hotspot()) {
        append(finding.advice, "If -XX:-UseCountedLoopSafepoints is set, remove it.");
    }
    return finding;
}

inline constexpr Rule slow_to_stop{"slow-to-stop",   10, Stop::hook_name, name_of(Detail::last_thread), {},
                                   find_slow_to_stop};

}  // namespace diagnosis
