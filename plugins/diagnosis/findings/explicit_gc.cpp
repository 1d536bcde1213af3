// The program asks for collections.
#include "rules.hpp"

namespace diagnosis::explicit_gc {

Decision decide(const Case& c) {
    const Entry& asked = c.unclaimed[Cause::program];
    const Cost cost = c.cost_of(asked);
    const bool often = asked.cycles >= least_cycles && c.harms(cost, harm);
    if (!often && cost.longest_work < long_pause && !c.is_large(cost)) return {};
    return claim({Cause::program});
}

Finding describe(const Case& c) {
    const Entry& asked = c.unclaimed[Cause::program];
    const Blame& callers = c.evidence.explicit_callers;
    Finding finding{.cost = c.cost_of(asked).wall, .thread = callers.threads.to_blame(), .code = callers.code.top()};
    finding.evidence =
        fmt::format("The program asked for {}. {}", counted(asked.cycles, "collection"), c.cost_text(asked));
    finding.figures = Case::figures_of(asked);

    finding.advice = "Remove the call, and let the collector choose its time.";
    c.runtime.advise_cheaper_explicit_gc(finding, c);
    return finding;
}

}  // namespace diagnosis::explicit_gc
