// Classes pile up, and force collections.
#include "rules.hpp"

namespace diagnosis::metaspace_growth {
namespace {

/// Null unless the memory for classes ran out.
const Exhaustion* exhaustion_of(const Case& c) {
    const auto& out = c.memory.exhausted;
    return out && out->memory == MemoryKind::metadata ? &*out : nullptr;
}

}  // namespace

Decision decide(const Case& c) {
    const Entry& forced = c.unclaimed[Cause::metadata];
    const Cost cost = c.cost_of(forced);
    const bool often = forced.cycles >= least_cycles && c.harms(cost, harm);
    if (!often && !c.is_large(cost) && exhaustion_of(c) == nullptr) return {};
    return claim({Cause::metadata});
}

Finding describe(const Case& c) {
    const Entry& forced = c.unclaimed[Cause::metadata];
    const Gauge& used = c.memory.metadata;
    const Blame& callers = c.evidence.metadata_callers;
    Finding finding{.cost = c.cost_of(forced).wall, .thread = callers.threads.to_blame(), .code = callers.code.top()};
    if (const Exhaustion* out = exhaustion_of(c)) {
        if (finding.thread.empty()) finding.thread = out->thread;
        if (!finding.code && !out->stack.empty()) finding.code = Code{out->stack};
    }
    finding.evidence = fmt::format("Memory for classes or code forced {}. {}", counted(forced.cycles, "collection"),
                                   c.cost_text(forced));
    if (used.most && c.memory.first_metadata) {
        // A log may give the size only at full collections, and so only once.
        const std::string first = bytes_text(*c.memory.first_metadata);
        const std::string most = bytes_text(*used.most);
        append(finding.evidence,
               fmt::format("{} {}{}{}.", c.runtime.class_memory_name(c.memory),
                           first == most ? "held up to " + most : fmt::format("went from {} to {}", first, most),
                           used.limit ? fmt::format(", of the {} allowed", bytes_text(*used.limit)) : "",
                           c.memory.classes ? fmt::format(", with {} classes loaded", *c.memory.classes) : ""));
    }
    finding.figures = Case::figures_of(forced)
                          .add("metaspace_bytes", used.most)
                          .add("metaspace_limit_bytes", used.limit)
                          .add("classes", c.memory.classes);

    finding.advice = "If it keeps growing, look for class loaders, proxies or generated classes that are never let go.";
    c.runtime.advise_more_class_memory(finding, c);
    return finding;
}

}  // namespace diagnosis::metaspace_growth
