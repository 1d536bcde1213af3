// The events that the interpreter makes of one pause, or of one stanza.
#include "runtimes/openj9/log/interpreter.h"
#include "runtimes/openj9/probe/records.h"
#include "system/clock.h"

namespace gctap::openj9 {

void Interpreter::publish_pause(const Pause& pause, const Cycle& owner) {
    const Heap before = pause.before.value_or(Heap{});
    const auto fill = [&](auto event, const Heap& heap, const std::vector<Space>& spaces) {
        event.kind(pause.kind.empty() ? owner.kind() : pause.kind.c_str()).time_to_stop(pause.time_to_stop);
        event.mean_time_to_stop(pause.mean_time_to_stop()).mean_idle(pause.mean_idle);
        event.threads_waited(pause.threads_waited).last_tid(pause.last_tid).last_thread(pause.last_thread);
        return event.spaces(spaces).heap_used_bytes(heap.used).heap_committed_bytes(heap.total);
    };
    const Ns began = pause_began_;
    const std::vector<Space> spaces_before = before.spaces();
    PauseStart start = fill(owner.event<PauseStart>(began), before, spaces_before);
    start.delayed(pause.delayed).remembered_set(pause.remembered_set);
    start.buffer_count(pause.buffer_count).buffer_bytes(pause.buffer_bytes);
    start.buffer_requested_bytes(pause.buffer_requested_bytes);
    start.outside_count(pause.outside_count).outside_bytes(pause.outside_bytes);
    // The first figure of a log that begins in mid-run covers an unknown time.
    if (pauses_ > 0 || options.from_the_start) {
        start.allocated_bytes(pause.allocated_bytes);
        if (options.gives_threads && consumers_.add(pause)) seen_.add<Threads>();
    }
    sink_.publish(start);

    const Ns ended = began + pause.duration.value_or(Ns{});
    const std::vector<Space> spaces_after = pause.after.spaces();
    PauseEnd end = fill(owner.event<PauseEnd>(ended), pause.after, spaces_after);
    if (pause.duration_includes_stopping && pause.time_to_stop < pause.duration)
        end.stopped_from(began).stopped(ended - began);
    end.duration(ended - began).heap_before_bytes(before.used).evacuation_failed(pause.evacuation_failed);
    std::vector<PausePhase> phases;
    phases.reserve(pause.phases.size());
    for (const auto& [name, role, duration] : pause.phases) {
        phases.push_back(PausePhase().name(name).role(role).duration(duration));
    }
    if (!phases.empty()) end.phases(phases);
    end.user_cpu(pause.user_cpu).system_cpu(pause.system_cpu).real_time(pause.real_time).gc_cpu(pause.gc_cpu);
    end.mixed(owner.mixed).in_explicit_call(pause.repeats_call).soft_references_cleared(pause.soft_references_cleared);
    end.degenerated(pause.completes_cycle && owner.concurrent && pause.trigger == Trigger::allocation);
    sink_.publish(end.promoted_bytes(pause.promoted_bytes).tenuring_threshold(pause.tenuring_threshold));
    publish_details(pause, owner, ended);
}

void Interpreter::publish_details(const Pause& pause, const Cycle& owner, Ns ended) {
    const auto publish = [this](const auto& event) {
        seen_.add<std::decay_t<decltype(event)>>();
        sink_.publish(event);
    };
    if (pause.pending_finalizers)
        publish(MemoryUse(ended).cycle(owner.number).pending_finalizers(pause.pending_finalizers));
    if (options.gives_failures && (pause.allocation_failed || pause.gave_up)) {
        const char* message = pause.gave_up ? "excessive GC activity" : "allocation unsatisfied";
        publish(OutOfMemory(ended).memory(MemoryKind::heap).message(message));
    }
    if (pause.trigger == Trigger::large_allocation && pause.requested_bytes >= large_object_bytes) {
        // It is no sample of the whole, so it stands for no bytes.
        AllocationSample object = AllocationSample(ended).bytes(0).object_bytes(pause.requested_bytes).large(true);
        publish(object.tid(pause.requester_tid).thread(pause.requester));
    }
    if (pause.cards) {
        auto cards = owner.moment<CardCleaning>(ended, Moment::end).counted("dirty cards");
        publish(cards.cards(pause.cards).duration(pause.cards_time));
    }
    if (pause.concurrent_cards) publish(owner.moment<CardRefinement>(ended, Moment::end).cards(pause.concurrent_cards));
    if (pause.before && pause.before->remote_bytes) last_placed_ = *pause.before;
    if (seen_.wants<Threads>() && ended - threads_at_ >= 1s) {
        threads_at_ = ended;
        consumers_.publish(Threads(ended).at(Moment::tick), sink_);
    }
    if (!pause.last_thread.empty() || pause.threads_waited) seen_.add(Detail::last_thread);
    if (pause.remembered_set) seen_.add(Detail::remembered_set);
    if (pause.buffer_bytes) seen_.add(Detail::buffers);
    if (!pause.phases.empty()) seen_.add(Detail::phases);
}

// The log counts bytes, in regions that are mostly full.
void Interpreter::publish_placement(AllocContexts event) {
    const std::int64_t region = options.region_bytes.value_or(0);
    if (region == 0 || !last_placed_.local_bytes || !last_placed_.remote_bytes) return;
    const auto regions = [&](std::int64_t bytes) { return (bytes + region / 2) / region; };
    Context all = Context().name("nodes").used_bytes(*last_placed_.local_bytes + *last_placed_.remote_bytes);
    const std::vector contexts{
        all.local(regions(*last_placed_.local_bytes)).foreign(regions(*last_placed_.remote_bytes))};
    seen_.add<AllocContexts>();
    sink_.publish(event.contexts(contexts));
}

// The thread that needs the collection waits for it, and the others are stopped meanwhile.
void Interpreter::publish_critical_wait(const Pause& pause) {
    const std::optional<Element> warning = std::exchange(critical_, std::nullopt);
    const auto wait = warning ? warning->milliseconds("timems") : std::nullopt;
    // The warning may have been of a stop that was not for the collector.
    if (!wait || pause.time_to_stop < wait) return;
    Stall stall = Stall(pause_began_).kind("critical section").reason(StallReason::critical_section).duration(*wait);
    sink_.publish(stall.tid(pause.requester_tid).thread(pause.requester).holder(warning->text("threadname")));
}

void Interpreter::publish_failure(const Element& stanza) {
    const auto uptime = stanza.milliseconds("uptimems");
    advance_to(uptime ? *uptime : source_.time_of(stanza).value_or(now_));
    if (!uptime) {
        if (options.gives_failures) sink_.publish(OutOfMemory(now_).memory(MemoryKind::heap).message("out of memory"));
        return;
    }
    // The verbose plugin has written it.
    MemoryKind memory = MemoryKind::system;
    while (memory != MemoryKind::unknown && name_of(memory) != stanza.text("memory")) {
        memory = static_cast<MemoryKind>(static_cast<int>(memory) - 1);
    }
    OutOfMemory failure = OutOfMemory(now_).memory(memory).fatal(stanza.text("fatal") == "true");
    sink_.publish(failure.message(stanza.text("message")).thread(stanza.text("thread")));
}

}  // namespace gctap::openj9
