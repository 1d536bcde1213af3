// Thread dumps, class histograms, heap dumps and other stops that the collector did not choose.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_tool_stops(Case& c) {
    const Cost stops = c.unclaimed[Cause::other_stops].stopped;
    // Nothing says how much of such a stop was work, and a busy machine stretches the runtime's own brief ones.
    const bool brief = stops.wall < stops.count * 1ms && !c.is_large(stops);
    if (brief || (!c.harms(stops, 0.03, 2 * noticeable) && stops.longest_wall < 3 * noticeable)) return {};
    c.claim({Cause::other_stops});
    const Blame& tools = c.evidence.tools;
    Finding finding{.cost = stops.wall, .thread = tools.threads.to_blame(), .code = tools.code.top()};
    finding.evidence = fmt::format("{} that the collector did not choose took {}, at worst {}.",
                                   counted(stops.count, "stop"), c.took(stops.wall), time_text(stops.longest_wall));
    finding.figures.add("stops", stops.count).add("stopped_ms", stops.wall).add("longest_ms", stops.longest_wall);
    std::string operation;
    for (const auto& dearest : c.evidence.operations.top(1)) {
        operation = dearest.name;
        append(finding.evidence,
               fmt::format("{} of that was {}.", percent_text(c.evidence.operations.part(dearest)), operation));
        finding.figures.add("operation", operation);
    }

    const auto is = [&](std::string_view part) { return operation.find(part) != std::string::npos; };
    if (is("Thread") || is("Stack") || is("Deadlock")) {
        finding.advice =
            "Each dump of threads stops the program for as long as it takes to walk every stack. Ask less often, for "
            "fewer threads, or for fewer frames; a metrics library or a profiler is the usual source.";
    } else if (is("Heap") || is("Histogram")) {
        finding.advice =
            "A heap dump or a class histogram walks the whole heap with the program stopped. Find the tool or script "
            "that asks for it, and ask less often, or only out of service.";
    } else if (is("Bias")) {
        finding.advice = "Biased locks are being revoked, which -XX:-UseBiasedLocking ends.";
    } else if (operation.empty() && c.setup.is_jdk_before(9)) {
        finding.advice =
            "This log does not name them; -XX:+PrintSafepointStatistics -XX:PrintSafepointStatisticsCount=1 does. On "
            "this JDK the commonest are thread dumps, and revoking biased locks, which -XX:-UseBiasedLocking ends.";
    } else {
        finding.advice = "Find the tool, agent or library that asks for this operation, and have it ask less often.";
    }
    return finding;
}

inline constexpr Rule tool_stops{"tool-stops", 25, Stop::hook_name, name_of(Detail::requester), {}, find_tool_stops};

}  // namespace diagnosis
