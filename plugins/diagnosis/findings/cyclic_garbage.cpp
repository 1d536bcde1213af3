// Dead cycles hold much memory until a collection comes, which goes by the number of objects and not by their size.
#include "rules.hpp"

namespace diagnosis::cyclic_garbage {

Decision decide(const Case& c) {
    const std::int64_t freed = c.memory.freed.most_at_once;
    const auto peak = c.memory.resident.peak();
    if (!c.runtime.traits.counts_references || !peak || freed < least_bytes || fraction(freed, *peak) < least_share)
        return {};
    // To collect less often would make it worse.
    return claim({Cause::futile});
}

Finding describe(const Case& c) {
    const Freed& freed = c.memory.freed;
    const std::int64_t peak = c.memory.resident.peak().value();
    Finding finding{.cost = c.unclaimed[Cause::futile].stopped.wall, .code = c.memory.native_site};
    if (finding.cost == Ns{}) finding.cost.reset();
    finding.evidence = fmt::format(
        "One collection freed {} with only {}, in a process that reached {}. They were dead, but in cycles, and "
        "collections come by the number of objects, whatever those hold.",
        bytes_text(freed.most_at_once), counted(freed.objects_then, "object"), bytes_text(peak));
    if (finding.code) append(finding.evidence, "This line allocated most of what was held.");
    finding.figures.add("freed_bytes", freed.most_at_once).add("freed_objects", freed.objects_then);
    finding.figures.add("peak_resident_bytes", peak);

    finding.advice =
        "Break the cycle, with a weak reference back or by dropping the buffer when its work is done; an exception "
        "that "
        "is kept in a variable makes one through its frames. Failing that, collect after each large piece of work. Do "
        "not raise the collector's thresholds.";
    if (!c.memory.samples_native) append(finding.advice, ask_for_native_text(c.runtime.traits.can_sample_malloc));
    return finding;
}

}  // namespace diagnosis::cyclic_garbage
