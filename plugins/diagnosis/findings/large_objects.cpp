// Allocations of large objects force one collection after another.
#include "rules.hpp"

namespace diagnosis::large_objects {

Decision decide(const Case& c) {
    const Entry& forced = c.unclaimed[Cause::large_objects];
    if (forced.cycles < least_cycles || !c.harms(c.cost_of(forced), harm)) return {};
    return claim({Cause::large_objects});
}

Finding describe(const Case& c) {
    const Entry& forced = c.unclaimed[Cause::large_objects];
    const Evidence& evidence = c.evidence;
    Finding finding{.cost = c.cost_of(forced).wall, .code = evidence.large_allocators.code.top()};
    for (const Blame* blame : {&evidence.large_allocators, &evidence.large_callers, &evidence.allocators}) {
        if (finding.thread.empty()) finding.thread = blame->threads.to_blame();
    }
    const std::int64_t size = evidence.largest_object;
    finding.evidence = fmt::format("Allocations of large objects{} forced {}. {}",
                                   size > 0 ? ", of up to " + bytes_text(size) + "," : "",
                                   counted(forced.cycles, "collection"), c.cost_text(forced));
    finding.figures = Case::figures_of(forced);
    if (size > 0) finding.figures.add("object_bytes", size);

    finding.advice = "Reuse the large buffers, or split them into smaller ones.";
    c.runtime.advise_on_large_objects(finding, c, size);
    return finding;
}

}  // namespace diagnosis::large_objects
