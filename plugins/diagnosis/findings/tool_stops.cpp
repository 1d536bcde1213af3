// Thread dumps, class histograms, heap dumps and other stops that the collector did not choose.
#include "rules.hpp"

namespace diagnosis::tool_stops {

Decision decide(const Case& c) {
    const Cost& stops = c.unclaimed[Cause::other_stops].stopped;
    const bool brief = stops.wall < stops.count * least_mean && !c.is_large(stops);
    if (brief || (!c.harms(stops, harm) && stops.longest_wall < long_stop)) return {};
    return claim({Cause::other_stops});
}

Finding describe(const Case& c) {
    const Cost& stops = c.unclaimed[Cause::other_stops].stopped;
    const Blame& tools = c.evidence.tools;
    Finding finding{.cost = stops.wall, .thread = tools.threads.to_blame(), .code = tools.code.top()};
    finding.evidence = fmt::format("{} that the collector did not choose took {}, at worst {}.",
                                   counted(stops.count, "stop"), c.took(stops.wall), time_text(stops.longest_wall));
    finding.figures.add("stops", stops.count).add("stopped_ms", stops.wall).add("longest_ms", stops.longest_wall);
    std::string operation;
    for (const auto& largest : c.evidence.operations.top(1)) {
        operation = largest.name;
        append(finding.evidence,
               fmt::format("{} of that was {}.", percent_text(c.evidence.operations.part(largest)), operation));
        finding.figures.add("operation", operation);
    }

    finding.advice = "Find the tool, agent or library that asks for this operation, and have it ask less often.";
    c.runtime.advise_fewer_stops(finding, operation);
    if (c.memory.exhausted && operation.find("HeapDump") != std::string::npos)
        finding.advice = "If this is the dump that the runtime writes as memory runs out, it ends when that is fixed.";
    return finding;
}

}  // namespace diagnosis::tool_stops
