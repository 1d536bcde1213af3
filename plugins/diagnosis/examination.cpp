#include "examination.hpp"

namespace diagnosis {

using namespace std::chrono_literals;

Depth ask_for_evidence(const Host& host) {
    const std::string choice = host.get(evidence_option);
    // Samples of CPU time come with ticks, and tell a thread that would not stop from one that could not run.
    host.tick_every(1s);
    host.want(Detail::memory_parts);
    if (choice == "full") {
        for (const Detail detail : {Detail::stacks, Detail::sampling, Detail::phases}) host.want(detail);
    } else {
        host.ignore<CardCleaning>();
        host.ignore<CardRefinement>();
        host.ignore<AllocationSample>();
        host.ignore<Survivors>();
        host.ignore<ThreadSites>();
    }
    if (choice == "cheap") {
        host.ignore<AllocContexts>();
        return Depth::cheap;
    }
    for (const Detail detail : {Detail::last_thread, Detail::requester, Detail::pause_waits}) host.want(detail);
    return choice == "full" ? Depth::full : Depth::moderate;
}

Examination::Examination(const ProcessStart& start, Depth depth)
    : runtime_(runtime_of(start)), stretches_(start.time()), memory_{HeapTrend(start.heap_max_bytes())} {
    allocated_.start(start);
    from_log_ = !start.file().empty();
    was_traced_ = start.clock_origin().has_value();
    if (runtime_->traits.leaves_garbage && !start.joined_late() && start.unobserved_cycles().value_or(0) == 0)
        memory_.sampled_heap.emplace(start.heap_max_bytes());
    const auto needs = [&](const std::string& level, std::initializer_list<const char*> names) {
        for (const char* name : names) unavailable_[name] = "it costs more; set the option evidence: " + level;
    };
    if (depth != Depth::full)
        needs("full", {CardCleaning::hook_name, name_of(Detail::stacks), name_of(Detail::phases)});
    if (depth == Depth::cheap)
        needs("moderate", {AllocContexts::hook_name, name_of(Detail::last_thread), name_of(Detail::requester)});
}

void Examination::add(const Unavailable& event) {
    unavailable_[std::string(event.name())] =
        event.reason().empty() ? std::string(event.name()) + " is unavailable" : event.reason();
}

std::optional<std::string> Examination::why_pauses_are_unknown() const {
    const auto found = unavailable_.find(PauseEnd::hook_name);
    return found != unavailable_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<Gap> Examination::gaps() const {
    std::map<std::string, std::string> unavailable = unavailable_;
    // No setting of such a log would help. Direct memory takes a probe, as CPU samples do.
    if (from_log_ && runtime_->traits.log_hides_direct_memory && unavailable.contains(CpuSample::hook_name))
        unavailable[MemoryUse::hook_name] = unavailable.at(CpuSample::hook_name);
    std::vector<Gap> gaps = gaps_given(unavailable);
    // Pauses can give their time to stop where other stops are unknown.
    if (knows_waits_)
        std::erase_if(gaps, [](const Gap& gap) { return gap.finding == "slow-to-stop" && !gap.thread_only; });
    if (runtime_->traits.collects_for_malloc)
        std::erase_if(gaps, [](const Gap& gap) { return gap.finding == "direct-memory"; });
    if (knows_card_time_) std::erase_if(gaps, [](const Gap& gap) { return gap.finding == "card-storm"; });
    return gaps;
}

void Examination::add(const Stall& stall) {
    if (stall.reason() == StallReason::relocation) return;
    Evidence& evidence = stretches_.at(stall.time());
    const Ns length = stall.duration();
    evidence.cover({stall.time() - length, stall.time()});
    if (stall.reason() == StallReason::finalizers) return evidence.lost[Cause::finalizers].stalled.add(length, length);
    // Helping to mark is a part of the cycle's work, and no wait for memory.
    if (stall.reason() == StallReason::assist)
        return evidence.lost[heap_is_full_ ? Cause::full_heap : Cause::garbage].stalled.add(length, length);
    const bool held_off = stall.reason() == StallReason::critical_section;
    evidence.lost[held_off ? Cause::critical_section : Cause::no_memory].stalled.add(length, length);
    (held_off ? evidence.held_off : evidence.stalled).add(stall.thread(), stall.stack(), length.count());
    if (held_off) held_off_until_ = stall.time();
    if (!stall.holder().empty()) evidence.holders.add(stall.holder(), length.count());
    if (!held_off) stalled_since_cycle_ += length;
}

void Examination::add(const Threads& threads) {
    allocated_.add(threads);
    Shares& shares = stretches_.at(threads.time()).allocators.threads;
    for (const Allocator& allocator : allocated_.take()) {
        shares.add(allocator.name.empty() && allocator.tid ? "tid " + std::to_string(*allocator.tid) : allocator.name,
                   allocator.bytes);
    }
}

void Examination::add(const AllocationSample& sample) {
    Evidence& evidence = stretches_.at(sample.time());
    evidence.allocators.code.add(sample.stack(), sample.bytes(), sample.object_class());
    memory_.sites.add(sample);
    memory_.history.add(sample);
    if (runtime_->makes_buffer(sample)) evidence.buffer_makers.add(sample.stack(), sample.bytes());
    if (!sample.large()) return;
    evidence.large_allocators.code.add(sample.stack(), sample.bytes(), sample.object_class());
    evidence.large_allocators.threads.add(sample.thread(), sample.bytes());
    evidence.largest_object = std::max(evidence.largest_object, sample.object_bytes().value_or(0));
}

void Examination::add(const Survivors& survivors) {
    memory_.sites.add(survivors, runtime_->traits.soft_reference_class);
    // With generations, old garbage counts as alive until the old generation is collected.
    if (has_generations_) memory_.sampled_heap.reset();
    if (!memory_.sampled_heap) return;
    std::int64_t bytes = 0;
    for (const AllocationSite& site : survivors.sites()) bytes += site.bytes();
    memory_.sampled_heap->add(survivors.time(), bytes, std::nullopt);
    memory_.sampled_heap->add_global(false);
}

void Examination::add(const CpuSample& sample) {
    const CpuUse before = cpu_.use();
    cpu_.add(sample);
    const CpuUse& now = cpu_.use();
    Evidence& evidence = stretches_.at(sample.time());
    if (sample.throttled() && throttled_) evidence.throttled += std::max(*sample.throttled() - *throttled_, Ns{});
    if (sample.throttled()) throttled_ = sample.throttled();
    evidence.cpu.period += now.period - before.period;
    evidence.cpu.gc += now.gc - before.gc;
    evidence.cpu.mutators += now.mutators - before.mutators;
    evidence.cpu.processors = now.processors;
    const Ns unpaused = now.period - before.period - std::exchange(paused_since_sample_, {});
    if (unpaused > Ns{}) weigh_waits(std::min(1.0, ratio(now.mutators - before.mutators, unpaused)), sample.time());
}

// Where a runtime writes the dump itself, that takes far more memory than its heap, and is no leak of the program's.
void Examination::add(const HeapHolders& holders) {
    memory_.add(holders);
    if (!runtime_->traits.counts_references) memory_.resident.forget_trend();
}

// Not every buffer that a collection frees is counted, but a large one leaves the process at once.
void Examination::add(const ResidentMemory& memory) {
    const auto before = memory_.resident.latest();
    memory_.resident.add(memory);
    const std::int64_t objects = std::exchange(freed_since_reading_, 0);
    const std::int64_t fall = before ? before->own_bytes - memory_.resident.latest()->own_bytes : 0;
    Freed& freed = memory_.freed;
    if (objects == 0 || memory.at() == Moment::exit) return;
    const std::int64_t again = std::min(fall, std::exchange(freed.largest_fall, std::max(freed.largest_fall, fall)));
    if (again > freed.most_at_once) {
        freed.most_at_once = again;
        freed.objects_then = objects;
    }
}

void Examination::add(const Lost& lost) {
    if (lost.what() != Loss::output) stretches_.at(lost.time()).missed += lost.count();
}

Verdict Examination::end_interval(Ns now) {
    const auto [evidence, worst] = stretches_.end_interval(now);
    return judge(evidence, worst, {memory_, *runtime_, true}, now);
}

Verdict Examination::so_far(Ns now) {
    stretches_.close(now);
    return judge(whole(), std::nullopt, {memory_, *runtime_, true}, now);
}

Verdict Examination::finish(const ProcessEnd& end) {
    weigh_waits(std::nullopt, end.time());
    stretches_.close(end.time());
    return judge(whole(), stretches_.worst(), {memory_, *runtime_, end.ending() == Ending::detached}, end.time());
}

Sizing Examination::size(const SizingRequest& request, const Verdict& verdict, Ns now,
                         const std::optional<ProcessEnd>& end) const {
    Case c(whole(), memory_, *runtime_, now, !end || end->ending() == Ending::detached);
    c.found = verdict.findings;
    // A service exits with 128 and the number of the signal that stopped it. Only its parent learns how a process
    // ended.
    const bool has_exited =
        end && (end->ending() == Ending::exited || (was_traced_ && end->ending() == Ending::unknown));
    return size_heap(c, request, has_exited && end->exit_status().value_or(0) <= 128);
}

}  // namespace diagnosis
