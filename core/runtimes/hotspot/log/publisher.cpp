#include "runtimes/hotspot/log/publisher.h"

#include <algorithm>

#include "system/scan.h"

namespace gctap::hotspot {
namespace {

// The first whose text is part of the cause.
constexpr std::pair<std::string_view, Trigger> triggers[] = {
    {"System.gc()", Trigger::program},
    {"Humongous Allocation", Trigger::large_allocation},
    {"Allocation Failure", Trigger::allocation},
    {"Allocation Stall", Trigger::allocation},
    {"Evacuation Pause", Trigger::allocation},
    {"Compaction Pause", Trigger::allocation},
    {"Preventive Collection", Trigger::allocation},
    {"GCLocker", Trigger::allocation},
    {"Ergonomics", Trigger::allocation},
    {"Metadata", Trigger::metadata},
    {"CodeCache", Trigger::metadata},
    {"Diagnostic Command", Trigger::tool},
    {"Heap Dump", Trigger::tool},
    {"Heap Inspection", Trigger::tool},
    {"JvmtiEnv", Trigger::tool},
    {"WhiteBox", Trigger::tool},
};

template <Event E>
E& of_cycle(E& event, Ns time, const Cycle& cycle, const std::string& kind) {
    event.raw.event.time_ns = time.count();
    event.cycle(cycle.id).scope(cycle.scope).kind(kind).cause(cycle.cause);
    event.trigger(cycle.trigger ? *cycle.trigger : trigger_of(cycle.cause));
    return event.concurrent(cycle.concurrent).requester_tid(cycle.requester_tid).requester(cycle.requester);
}

template <Event E>
E& with_stopping(E& event, const Stopping& stopping) {
    event.time_to_stop(stopping.time_to_stop).mean_time_to_stop(stopping.mean_time_to_stop);
    event.threads_total(stopping.threads_total).threads_waited(stopping.threads_waited);
    return event.last_tid(stopping.last_tid).last_thread(stopping.last_thread);
}

std::optional<std::int64_t> tenured_bytes(const std::vector<Space>& spaces) {
    std::optional<std::int64_t> sum;
    for (const Space& space : spaces) {
        if (space.role() == SpaceRole::tenured && space.used_bytes()) sum = sum.value_or(0) + *space.used_bytes();
    }
    return sum;
}

/// A young pause frees nothing in the tenured space, so that space grows by what was promoted.
std::optional<std::int64_t> promoted_in(const Pause& pause) {
    if (pause.promoted_bytes || !pause.is_cycle || pause.kind != "young") return pause.promoted_bytes;
    const auto before = tenured_bytes(pause.spaces_before);
    const auto now = tenured_bytes(pause.spaces_after);
    return before && now >= before ? std::optional(*now - *before) : std::nullopt;
}

void publish_cards(Sink& sink, const Pause& pause) {
    const Ns time = pause.work.to;
    if (pause.refinement) sink.publish(at_moment_of(pause.cycle, Moment::end, time, *pause.refinement));
    if (!pause.dirty_cards && pause.card_workers.empty()) return;
    auto cards = at_moment_of<CardCleaning>(pause.cycle, Moment::end, time);
    if (pause.dirty_cards) sink.publish(cards.counted("dirty cards").cards(pause.dirty_cards));
    if (pause.card_workers.empty()) return;
    for (const CardWorker& worker : pause.card_workers) {
        if (worker.cards()) cards.cards(cards.cards().value_or(0) + *worker.cards());
        if (worker.duration()) cards.duration(cards.duration().value_or(Ns{}) + *worker.duration());
    }
    sink.publish(cards.counted("scanned cards").workers(pause.card_workers));
}

}  // namespace

Trigger trigger_of(std::string_view cause) {
    if (cause == "G1 Evacuation Pause") return Trigger::allocation;  // by far the commonest, so spared the search
    for (const auto& [text, trigger] : triggers) {
        if (contains(cause, text)) return trigger;
    }
    return cause.empty() ? Trigger::unknown : Trigger::heuristic;
}

void Publisher::cycle_started(Cycle& cycle) {
    CycleStart start;
    sink_.publish(of_cycle(start, cycle.start, cycle, cycle.kind));
    at_moment(cycle, Moment::start, cycle.start);
}

void Publisher::cycle_ended(Cycle& cycle) {
    if (cycle.remembered_set_scan) {
        auto cards = at_moment_of<CardCleaning>(cycle, Moment::end, cycle.end);
        sink_.publish(cards.counted("time of the remembered-set scan").duration(cycle.remembered_set_scan));
    }
    at_moment(cycle, Moment::end, cycle.end);
    CycleEnd end;
    of_cycle(end, cycle.end, cycle, cycle.kind);
    end.duration(cycle.end - cycle.start).title(cycle.title).outcome(cycle.outcome).mixed(cycle.kind == "mixed");
    if (!cycle.requester_stack.empty()) end.requester_stack(cycle.requester_stack);
    if (!cycle.spaces.empty()) end.spaces(cycle.spaces);
    sink_.publish(end.heap_before_bytes(cycle.heap.before)
                      .heap_used_bytes(cycle.heap.after)
                      .heap_committed_bytes(cycle.heap.committed));
}

void Publisher::pause(Pause& pause) {
    publish_work(pause);
    end_cycle_of(pause);
}

void Publisher::end_cycle_of(Pause& pause) {
    if (pause.is_cycle) Publisher::cycle_ended(pause.cycle);
}

void Publisher::publish_work(Pause& pause) {
    Cycle& cycle = pause.cycle;
    if (pause.is_cycle) {
        cycle.start = pause.work.from;
        cycle.end = pause.work.to;
        cycle.heap = pause.heap;
        Publisher::cycle_started(cycle);
    }

    // A log's times can be coarser than its durations.
    const Ns began = std::clamp(cycle.start, pause.work.from, pause.work.to);
    PauseStart start = pause.allocation;
    with_stopping(of_cycle(start, began, cycle, pause.kind), pause.stopping);
    start.delayed(pause.delayed).heap_used_bytes(pause.heap.before).heap_committed_bytes(pause.committed_before);
    if (!pause.spaces_before.empty()) start.spaces(pause.spaces_before);
    sink_.publish(start.mean_idle(pause.stopping.mean_idle));

    PauseEnd end;
    with_stopping(of_cycle(end, pause.work.to, cycle, pause.kind), pause.stopping);
    end.duration(pause.work.length()).gc_cpu(pause.gc_cpu).evacuation_failed(pause.evacuation_failed);
    end.heap_before_bytes(pause.heap.before)
        .heap_used_bytes(pause.heap.after)
        .heap_committed_bytes(pause.heap.committed);
    if (pause.stopped) end.stopped_from(pause.stopped->from).stopped(pause.stopped->length());
    if (!pause.spaces_after.empty()) end.spaces(pause.spaces_after);
    end.time_to_resume(pause.stopping.time_to_resume).mean_idle(pause.stopping.mean_idle);
    if (!pause.stopping.last_stack.empty()) end.last_stack(pause.stopping.last_stack);
    if (!pause.phases.empty()) end.phases(pause.phases);
    end.user_cpu(pause.times.user).system_cpu(pause.times.system).real_time(pause.times.real);
    end.promoted_bytes(promoted_in(pause)).tenuring_threshold(pause.tenuring_threshold);
    end.cpu_wait(pause.waits.cpu_wait).blocked(pause.waits.blocked).major_faults(pause.waits.major_faults);
    end.mixed(pause.kind == "mixed").degenerated(pause.kind.starts_with("degenerated"));
    end.in_explicit_call(end.trigger() != Trigger::program && cycle.cause == "System.gc()");
    sink_.publish(end.soft_references_cleared(pause.soft_references_cleared));

    publish_cards(sink_, pause);
    if (pause.metadata_bytes) memory_use(MemoryUse(pause.work.to).cycle(cycle.id).metadata_bytes(pause.metadata_bytes));
}

void Publisher::safepoint(Safepoint& safepoint, bool held_pauses) {
    if (held_pauses) return;
    Stop stop(safepoint.span.to);
    with_stopping(stop, safepoint.stopping).time_to_resume(safepoint.stopping.time_to_resume);
    if (!safepoint.stopping.last_stack.empty()) stop.last_stack(safepoint.stopping.last_stack);
    stop.requester_tid(safepoint.requester_tid).requester(safepoint.requester);
    if (!safepoint.requester_stack.empty()) stop.requester_stack(safepoint.requester_stack);
    sink_.publish(stop.operation(safepoint.operation).duration(safepoint.span.length()));
}

}  // namespace gctap::hotspot
