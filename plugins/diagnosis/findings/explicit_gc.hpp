// The program asks for collections.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_explicit_gc(Case& c) {
    const Entry asked = c.unclaimed[Cause::program];
    const Cost cost = c.cost_of(asked);
    // A short program may well collect once or twice, say to measure its memory.
    if (!(asked.cycles >= 3 && c.harms(cost, 0.01, noticeable / 2)) && cost.longest_work < noticeable &&
        !c.is_large(cost))
        return {};
    c.claim({Cause::program});
    const Blame& callers = c.evidence.explicit_callers;
    Finding finding{.cost = cost.wall, .thread = callers.threads.to_blame(), .code = callers.code.top()};
    finding.evidence = fmt::format("The program asked for {}. {}", counted(asked.cycles, "collection"), c.toll(asked));
    finding.figures = Case::figures_of(asked);

    finding.advice = "Remove the call, and let the collector choose its time.";
    if (c.setup.is({Collector::g1, Collector::cms}) && c.evidence.explicit_full_pauses > 0) {
        finding.remedy.flags = {"-XX:+ExplicitGCInvokesConcurrent"};
        append(finding.advice,
               "If it is in a library, -XX:+ExplicitGCInvokesConcurrent turns it into a concurrent cycle.");
    } else if (c.setup.is_jvm()) {
        finding.remedy.flags = {c.setup.is_hotspot() ? "-XX:+DisableExplicitGC" : "-Xdisableexplicitgc"};
        append(finding.advice, "If it is in a library, " + finding.remedy.flags[0] +
                                   " ignores it, though direct buffers may then be freed late.");
    } else if (c.setup.is(Collector::cpython)) {
        append(finding.advice, "If it must stay, gc.freeze() after start-up leaves it less to look at.");
    } else if (c.setup.is(Collector::dotnet)) {
        append(finding.advice,
               "If it must stay, GC.Collect(2, GCCollectionMode.Optimized, blocking: false) stops the program least.");
    }
    if (c.setup.is_jvm() && !finding.code && !c.memory.direct.last) {
        append(finding.advice,
               "If there is no such call, the JDK makes it: for RMI once an hour, or when direct memory runs out.");
    }
    return finding;
}

inline constexpr Rule explicit_gc{"explicit-gc",   21, PauseEnd::hook_name, name_of(Detail::requester), {},
                                  find_explicit_gc};

}  // namespace diagnosis
