// Interned strings, or another of the runtime's tables of weak roots, take much of the pauses.
#include "rules.hpp"

namespace diagnosis::string_table {

Decision decide(const Case& c) {
    const Cost& walks = c.unclaimed[Cause::weak_roots].stopped;
    if ((walks.count < least_pauses && !c.is_large(walks)) || !c.harms(walks, harm)) return {};
    // The rest of those pauses is the cost of collecting at all, and no line's fault.
    const bool is_most = walks.wall >= c.unclaimed.sum(ordinary_causes).stopped.wall;
    return is_most ? claim({Cause::weak_roots, Cause::garbage}) : claim({Cause::weak_roots});
}

Finding describe(const Case& c) {
    const Cost& walks = c.unclaimed[Cause::weak_roots].stopped;
    Finding finding{.cost = walks.wall};
    finding.evidence = fmt::format(
        "{} walked the runtime's weak tables for {}, which is {} of all pauses, and up to {} at once. That grows with "
        "the entries, however little is garbage. The usual one to be so large is the table of interned strings.",
        counted(walks.count, "pause"), c.took(walks.wall), percent_text(ratio(walks.wall, c.evidence.pauses.wall)),
        time_text(walks.longest_wall));
    finding.figures.add("pauses", walks.count).add("weak_roots_ms", walks.wall).add("longest_ms", walks.longest_wall);

    finding.advice =
        "Stop interning strings that are many, as parsers do with names and keys; an ordinary map serves to share "
        "them. "
        "If nothing does that, look for native code or an agent that makes weak handles.";
    return finding;
}

}  // namespace diagnosis::string_table
