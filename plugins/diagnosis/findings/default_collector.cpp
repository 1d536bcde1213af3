// The runtime chose a collector by itself, and its pauses hurt.
#include "rules.hpp"

namespace diagnosis::default_collector {

Decision decide(const Case& c) {
    const Cost cost = c.unclaimed.sum(ordinary_causes).stopped;
    if (!c.runtime.poor_default_collector() || c.evidence.pauses.longest_work < least_pause) return {};
    if (!c.harms(cost, harm) && cost.longest_work < long_pause) return {};
    return claim(ordinary_causes);
}

Finding describe(const Case& c) {
    const Ns paused = c.unclaimed.sum(ordinary_causes).stopped.wall;
    const Ns longest = c.evidence.pauses.longest_wall;
    Finding finding{.cost = paused, .evidence = c.runtime.poor_default_collector().value()};
    append(finding.evidence, fmt::format("Its pauses took {}, at worst {}.", c.took(paused), time_text(longest)));
    finding.figures.add("paused_ms", paused).add("longest_ms", longest);

    finding.advice = "Name a collector that aims at short pauses.";
    c.runtime.advise_collector_with_short_pauses(finding, c);
    return finding;
}

}  // namespace diagnosis::default_collector
