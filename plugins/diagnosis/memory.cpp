#include "memory.hpp"

#include "analysis/sites.hpp"

namespace diagnosis {

void LiveSites::add(const Survivors& survivors, std::string_view soft_class) {
    // Flight Recorder's default settings give samples without stacks, of which no number would name a line.
    const auto has_stack = [](const AllocationSite& site) { return !site.stack().empty(); };
    if (!first_ && !survivors.sites().empty() && std::ranges::none_of(survivors.sites(), has_stack)) return;
    ++listings_;
    CodeShares now;
    Code all;
    for (const AllocationSite& site : survivors.sites()) {
        const double variance = variance_of(site).value_or(0);
        now.add({stack_of(site.stack()), std::string(site.object_class()), site.bytes(), variance});
        all.amount += site.bytes();
        all.variance += variance;
    }
    if (std::exchange(measures_in_flight_, false)) {
        const std::int64_t bytes = now.sum_where_far_below(allocated_);
        in_flight_ = std::min(in_flight_.value_or(bytes) + bytes / 8, bytes);
    }
    if (now.total() > fullest_.total()) fullest_ = now;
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
    if (!growing_) return;
    kept_share_ = fraction(now.amount_of(growing_->stack), allocated_.amount_of(growing_->stack));
    grows_softly_ = std::ranges::any_of(survivors.sites(), [&](const AllocationSite& site) {
        if (soft_class.empty() || site.object_class().find(soft_class) == std::string_view::npos) return false;
        const Stack stack = stack_of(site.stack());
        const auto own = first_own_frame(stack);
        const auto is_there = [&](const Frame& frame) { return frame.function == own->function; };
        return own != stack.end() && std::ranges::any_of(growing_->stack, is_there);
    });
}

void Memory::add(const NativeSites& blocks) {
    samples_native = true;
    CodeShares lines;
    for (const AllocationSite& site : blocks.sites())
        lines.add({stack_of(site.stack()), "", site.bytes(), variance_of(site).value_or(0)});
    if (const auto top = lines.top(); top && top->amount >= (native_site ? native_site->amount / 2 : 0))
        native_site = top;
}

void Memory::add(const ThreadSites& threads) {
    CodeShares lines;
    for (const AllocationSite& site : threads.sites())
        lines.add(site.stack(), static_cast<std::int64_t>(std::clamp(site.objects().value_or(0), 0.0, 1e9)));
    const auto top = lines.top();
    thread_site = top && top->amount >= lines.total() / 2 ? top : std::nullopt;
}

void Memory::add(const HeapHolders& holders) {
    if (holders.holders().empty()) return;
    const Holder& top = holders.holders()[0];
    holder = {
        std::string(top.name()), std::string(top.object_class()), std::string(top.element_class()), top.elements(),
        top.retained_bytes(),    holders.reachable_bytes()};
}

void Memory::add(const MemoryUse& use) {
    // The limit is on what is committed, which with many small class loaders is twice what is in use.
    const auto for_classes = use.metadata_committed_bytes() ? use.metadata_committed_bytes() : use.metadata_bytes();
    metadata.set(for_classes, use.metadata_limit_bytes());
    if (!first_metadata) first_metadata = for_classes;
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
    context_regions.clear();
    for (const Context& context : contexts.contexts()) {
        if (context_regions.size() < 64) context_regions.push_back(context.regions().value_or(0));
        now.local += context.local().value_or(0);
        now.foreign += context.foreign().value_or(0);
    }
    // The heap of a process that has just ended can no longer be placed.
    if (now.local + now.foreign > 0) placement = now;
}

}  // namespace diagnosis
