// Softly reachable data fills the heap. It is no leak, since the collector clears it before memory runs out.
#include "heap_growth.hpp"
#include "rules.hpp"

namespace diagnosis::soft_references {
namespace {

constexpr Causes causes{Cause::full_heap,          Cause::old_generation, Cause::references,
                        Cause::evacuation_failure, Cause::survivors,      Cause::garbage};

bool were_cleared(const Case& c) {
    const Evidence& evidence = c.evidence;
    if (evidence.reliefs >= least_reliefs) return true;
    const std::int64_t room = c.runtime.room_for_old(c.heap_limit());
    const bool filled = evidence.reliefs > 0 || fraction(c.memory.heap.most_live().value_or(0), room) >= least_fill;
    return filled && evidence.soft_references_cleared >= least_cleared;
}

}  // namespace

Decision decide(const Case& c) {
    if (*c.runtime.traits.soft_reference_class == '\0' || c.memory.exhausted) return {};
    const LiveSites& sites = c.memory.sites;
    // A leak has the collector clear soft references too. Unless that freed most of the heap, the samples say what
    // grows.
    const auto left = c.memory.after_relief;
    const bool freed_most = were_cleared(c) && left && *left < c.memory.heap.most_live().value_or(0) / 2;
    if (!freed_most && heap_growth::rise_of(c) && sites.growing())
        return sites.grows_softly() ? claim(causes) : Decision();
    return were_cleared(c) && c.harms(c.cost_of(c.unclaimed.sum(causes)), harm) ? claim(causes) : Decision();
}

Finding describe(const Case& c) {
    const Evidence& evidence = c.evidence;
    const Entry collecting = c.unclaimed.sum(causes);
    const auto rise = heap_growth::rise_of(c);
    const std::int64_t most = std::max(c.memory.heap.most_live().value_or(0), rise ? rise->to_bytes : 0);
    Finding finding{.cost = c.cost_of(collecting).wall};
    finding.evidence = fmt::format("The heap filled to {}{}, with data that soft references hold.", bytes_text(most),
                                   c.heap_limit() > 0 ? " of " + bytes_text(c.heap_limit()) : "");
    if (evidence.soft_references_cleared > 0) {
        append(finding.evidence, fmt::format("The collector cleared {} of them.", evidence.soft_references_cleared));
        finding.figures.add("cleared", evidence.soft_references_cleared);
    }
    if (evidence.reliefs > 0) {
        append(finding.evidence, fmt::format("{} freed much of it, each just after one that freed nothing.",
                                             counted(evidence.reliefs, "full collection")));
    }
    append(finding.evidence, fmt::format("Pauses took {}, at worst {}.", c.took(collecting.stopped.wall),
                                         time_text(collecting.stopped.longest_wall)));
    if (const LiveSites& sites = c.memory.sites; sites.grows_softly()) {
        finding.code = sites.growing();
        append(finding.evidence, growing_line_text(sites));
    }
    finding.figures.add("live_bytes", most).add("paused_ms", collecting.stopped.wall);

    finding.advice =
        "Give the cache a bound of its own, in place of soft references. They will not run the program out of memory, "
        "but they fill any heap, so a larger one only makes the pauses longer.";
    return finding;
}

}  // namespace diagnosis::soft_references
