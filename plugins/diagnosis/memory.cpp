#include "memory.hpp"

#include "analysis/sites.hpp"

namespace diagnosis {

void LiveSites::add(const Survivors& survivors) {
    CodeShares now;
    Code all;
    for (const AllocationSite& site : survivors.sites()) {
        const double variance = variance_of(site).value_or(0);
        now.add({stack_of(site.stack()), std::string(site.object_class()), site.bytes(), variance});
        all.amount += site.bytes();
        all.variance += variance;
    }
    if (!first_) first_ = survivors.time();
    // The baseline is renewed each time that the run's length doubles, and so is from its second quarter.
    if (survivors.time() - *first_ >= 2 * (next_baseline_at_ - *first_)) {
        baseline_ = std::exchange(next_baseline_, now);
        baseline_at_ = std::exchange(next_baseline_at_, survivors.time());
    }
    // A program that dies of its leak lets go of it on the way out.
    if (static_cast<double>(all.amount) < most_bytes_ / 2) return;
    most_bytes_ = std::max(most_bytes_, all.sure_amount());
    growing_ = now.top(baseline_);
    largest_ = now.top();
    growing_for_.reset();
    if (!growing_ || growing_->amount < now.total() / 10) {
        growing_ = largest_;
    } else if (baseline_.total() > 0) {
        growing_for_ = survivors.time() - baseline_at_;
    }
}

void Memory::add(const MemoryUse& use) {
    metadata.set(use.metadata_bytes(), use.metadata_limit_bytes());
    if (!first_metadata) first_metadata = use.metadata_bytes();
    if (use.classes()) classes = use.classes();
    direct.set(use.direct_bytes(), use.direct_limit_bytes());
    finalizers.set(use.pending_finalizers());
}

void Memory::add(const OutOfMemory& event) {
    if (exhausted && (exhausted->fatal || !event.fatal())) return;
    const Stack earlier = exhausted && exhausted->memory == event.memory() ? exhausted->stack : Stack{};
    exhausted = {{event.memory(), event.time(), std::string(event.thread()), event.fatal()},
                 std::string(event.message()),
                 event.stack().empty() ? earlier : stack_of(event.stack())};
}

void Memory::add(const AllocContexts& contexts) {
    Placement now;
    for (const Context& context : contexts.contexts()) {
        now.local += context.local().value_or(0);
        now.foreign += context.foreign().value_or(0);
    }
    // The heap of a process that has just ended can no longer be placed.
    if (now.local + now.foreign > 0) placement = now;
}

}  // namespace diagnosis
