#include "runtimes/dotnet/publisher.h"

#include <fmt/core.h>

#include <numeric>

namespace gctap::dotnet {
namespace {

struct Reason {
    const char* cause;
    Trigger trigger;
};

/// By the runtime's numbers, in the words of its documentation.
constexpr Reason reasons[] = {
    {"small allocation", Trigger::allocation},
    {"induced", Trigger::program},
    {"low memory", Trigger::heuristic},
    {"empty", Trigger::unknown},
    {"large allocation", Trigger::large_allocation},
    {"out of space for small objects", Trigger::allocation},
    {"out of space for large objects", Trigger::large_allocation},
    {"induced, not forced", Trigger::program},
    {"stress", Trigger::tool},
    {"low memory, blocking", Trigger::heuristic},
    {"induced, compacting", Trigger::program},
    {"host's low memory", Trigger::heuristic},
    {"provisional mode", Trigger::heuristic},
    {"host's low memory, blocking", Trigger::heuristic},
    {"tuning for small objects", Trigger::heuristic},
    {"tuning for large objects", Trigger::heuristic},
    {"tuning step", Trigger::heuristic},
    {"induced, aggressive", Trigger::program},
};

/// Likewise. A suspension for GC has no collection in it if the collector has changed its mind.
constexpr const char* operations[] = {"other",    "GC, called off", "unloading",      "rejit",   "shutdown",
                                      "debugger", "GC preparation", "debugger sweep", "profiler"};

constexpr const char* generations[] = {"generation 0", "generation 1", "generation 2", "large object heap",
                                       "pinned object heap"};
constexpr SpaceRole roles[] = {SpaceRole::nursery, SpaceRole::nursery, SpaceRole::tenured, SpaceRole::large,
                               SpaceRole::tenured};
constexpr std::uint32_t oldest = 2;

Scope scope_of(const Collection& collection) { return collection.generation == oldest ? Scope::global : Scope::local; }

const char* kind_of(const Collection& collection) {
    return collection.background ? "background" : generations[collection.generation];
}

template <Event E>
E of_cycle(Ns time, const Collection& collection) {
    E event(time);
    event.cycle(collection.number).scope(scope_of(collection)).kind(kind_of(collection));
    if constexpr (requires { event.cause(); }) {
        event.concurrent(collection.background);
        if (collection.reason < std::size(reasons))
            event.cause(reasons[collection.reason].cause).trigger(reasons[collection.reason].trigger);
        if (collection.caller) event.requester_tid(collection.caller->tid).requester(collection.caller->thread);
    }
    return event;
}

std::int64_t sum_of(const Sizes& sizes) { return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}); }

/// All heaps together, before or after a collection. The program goes on filling generation 0 during a background one,
/// so that is left out of it: it has survived nothing, and the next young collection will count it as allocated.
struct Occupancy {
    Occupancy(const Collection& collection, Sizes HeapHistory::*when) {
        if (collection.heaps.empty()) return;
        const std::size_t first = collection.background ? 1 : 0;
        for (const auto& [index, heap] : collection.heaps) {
            for (std::size_t each = first; each < sizes.size(); ++each) sizes[each] += (heap.*when)[each];
        }
        for (std::size_t each = first; each < sizes.size(); ++each) {
            spaces.push_back(Space().name(generations[each]).role(roles[each]).used_bytes(sizes[each]));
        }
        used = sum_of(sizes);
    }

    Sizes sizes{};
    std::vector<Space> spaces;
    std::optional<std::int64_t> used;
};

/// The runtime marks each kind of root to the end before it takes the next, so there is no phase for roots alone.
std::vector<PausePhase> phases_of(const Collection& collection) {
    if (collection.marking.empty() || !collection.summed_up) return {};
    Ns marked = collection.began;
    Ns in_cards{};
    for (const auto& [index, marking] : collection.marking) {
        marked = std::max(marked, marking.last_event);
        in_cards += marking.in_cards.value_or(Ns{}) / std::ssize(collection.marking);
    }
    const Ns in_references = std::min(collection.in_references.value_or(Ns{}), marked - collection.began - in_cards);
    std::vector<PausePhase> phases;
    const auto add = [&](const char* name, PhaseRole role, Ns time) {
        if (time > Ns{}) phases.push_back(PausePhase().name(name).role(role).duration(time));
    };
    add("mark", PhaseRole::marking, marked - collection.began - in_cards - in_references);
    add("mark through cards", PhaseRole::cards, in_cards);
    add("weak references and finalization", PhaseRole::references, in_references);
    add(collection.compacted ? "plan and compact" : "plan and sweep",
        collection.compacted ? PhaseRole::compacting : PhaseRole::sweeping,
        std::min(*collection.summed_up, collection.ended) - marked);
    return phases;
}

}  // namespace

// The pauses of one suspension share its time: the first has the wait for the threads, and the last their restart.
void Publisher::on_suspension(const Suspension& suspension) {
    if (suspension.collections.empty() && !suspension.background) return publish_stop(suspension);
    if (suspension.begins_background && suspension.background) {
        start_cycle(*suspension.background, background_began_ = suspension.stopped);
    }
    Ns from = suspension.stopped;
    for (const Collection& collection : suspension.collections) {
        const bool is_last = &collection == &suspension.collections.back() && !suspension.background;
        const Interval work{from, is_last ? suspension.restarting : collection.ended};
        start_cycle(collection, work.from);
        publish_pause(collection, suspension, work, kind_of(collection));
        publish_cards(collection, work.to);
        end_cycle(collection, work, Outcome::complete);
        from = work.to;
    }
    if (suspension.background) {
        const char* kind = suspension.begins_background ? "initial mark" : "final mark";
        publish_pause(*suspension.background, suspension, {from, suspension.restarting}, kind);
    }
    publish_cpu(suspension.restarting, suspension.cpu);
}

void Publisher::publish_stop(const Suspension& suspension) {
    Stop stop(suspension.restarted);
    if (suspension.reason < std::size(operations)) stop.operation(operations[suspension.reason]);
    stop.duration(suspension.restarted - suspension.requested).time_to_stop(suspension.stopped - suspension.requested);
    sink_.publish(stop.time_to_resume(suspension.restarted - suspension.restarting));
}

void Publisher::start_cycle(const Collection& collection, Ns time) {
    sink_.publish(of_cycle<CycleStart>(time, collection));
    publish_moment(collection, time, Moment::start);
}

void Publisher::publish_pause(const Collection& collection, const Suspension& suspension, Interval work,
                              const char* kind) {
    const bool is_first = work.from == suspension.stopped;
    const bool is_last = work.to == suspension.restarting;
    const Interval still{is_first ? suspension.requested : work.from, is_last ? suspension.restarted : work.to};
    PauseStart start = of_cycle<PauseStart>(work.from, collection).kind(kind);
    PauseEnd end = of_cycle<PauseEnd>(work.to, collection).kind(kind);
    end.duration(work.length()).stopped_from(still.from).stopped(still.length());
    if (is_first) end.time_to_stop(start.time_to_stop(work.from - still.from).time_to_stop());
    if (is_last) end.time_to_resume(still.to - work.to);
    if (is_first && is_last) end.gc_cpu(suspension.gc_cpu);

    // The runtime tells the sizes of a background collection only at its end.
    const Occupancy before(collection, &HeapHistory::before);
    const Occupancy after(collection, &HeapHistory::after);
    const std::vector<PausePhase> phases = phases_of(collection);
    if (before.used) {
        start.spaces(before.spaces).heap_used_bytes(before.used).heap_committed_bytes(collection.committed_before);
        end.spaces(after.spaces).heap_before_bytes(before.used).heap_used_bytes(after.used);
        end.heap_committed_bytes(collection.committed_after);
        if (collection.generation < oldest)
            end.promoted_bytes(std::max<std::int64_t>(after.sizes[oldest] - before.sizes[oldest], 0));
    }
    if (!phases.empty() && demand_.wants(Detail::phases)) end.phases(phases);
    sink_.publish(start);
    sink_.publish(end);
}

void Publisher::publish_cards(const Collection& collection, Ns time) {
    std::vector<CardWorker> workers;
    for (const auto& [index, marking] : collection.marking) {
        if (marking.in_cards) workers.push_back(CardWorker().id(index).duration(marking.in_cards));
    }
    if (workers.empty() || !demand_.wants<CardCleaning>()) return;
    Ns total{};
    for (const CardWorker& worker : workers) total += worker.duration().value_or(Ns{});
    sink_.publish(of_cycle<CardCleaning>(time, collection).at(Moment::end).duration(total).workers(workers));
}

void Publisher::end_cycle(const Collection& collection, Interval during, Outcome outcome) {
    CycleEnd end = of_cycle<CycleEnd>(during.to, collection).duration(during.length()).outcome(outcome);
    const Occupancy after(collection, &HeapHistory::after);
    if (outcome == Outcome::complete) {
        publish_moment(collection, during.to, Moment::end);
        if (!collection.heaps.empty()) last_heaps_ = collection.heaps;
        end.heap_before_bytes(Occupancy(collection, &HeapHistory::before).used).heap_used_bytes(after.used);
        end.heap_committed_bytes(collection.committed_after);
    }
    if (collection.background) end.title("Background GC");
    if (collection.background && end.heap_used_bytes()) end.spaces(after.spaces);
    const Frames frames = collection.caller ? modules_.frames_of(collection.caller->frames) : Frames();
    const std::vector<StackFrame> stack = listed(frames);
    sink_.publish(stack.empty() ? end : end.requester_stack(stack));
}

// The runtime does not say where its heaps lie, so gctap places the threads alone.
void Publisher::publish_moment(const Collection& collection, Ns time, Moment at) {
    if (demand_.wants<NumaPlacement>()) sink_.publish(of_cycle<HeapRegions>(time, collection).at(at));
    if (scope_of(collection) == Scope::global || demand_.wants(Detail::local_cycles))
        publish_contexts(of_cycle<AllocContexts>(time, collection).at(at), collection.heaps);
}

void Publisher::publish_contexts(AllocContexts event, const std::map<std::uint32_t, HeapHistory>& heaps) {
    if (heaps.empty() || !demand_.wants<AllocContexts>()) return;
    std::vector<std::string> names;
    names.reserve(heaps.size());
    std::vector<gctap::Context> contexts;
    for (const auto& [index, heap] : heaps) {
        contexts.emplace_back().name(names.emplace_back(fmt::format("heap {}", index)));
        contexts.back().used_bytes(sum_of(event.at() == Moment::start ? heap.before : heap.after));
    }
    sink_.publish(event.contexts(contexts));
}

void Publisher::on_background_end(const Collection& collection, const std::optional<CpuReading>& cpu) {
    const Ns end = std::max(background_began_, collection.ended);
    publish_cpu(end, cpu);
    end_cycle(collection, {background_began_, end}, Outcome::complete);
}

void Publisher::on_abandoned(const Collection& collection, Ns time) {
    const Ns began = collection.background ? background_began_ : collection.began;
    if (!collection.background) sink_.publish(of_cycle<CycleStart>(began, collection));
    end_cycle(collection, {began, std::max(began, time)}, Outcome::abandoned);
}

void Publisher::on_missed(std::int64_t collections, Ns time) {
    sink_.publish(Lost(time).what(Loss::events).count(collections).where("collections while gctap did not read"));
}

void Publisher::publish_cpu(Ns time, const std::optional<CpuReading>& cpu) {
    if (cpu && demand_.wants<CpuSample>())
        sink_.publish(CpuSample(time).gc_cpu(cpu->gc).mutator_cpu(cpu->all - cpu->gc));
}

void Publisher::finish(Ns now) { publish_contexts(AllocContexts(now).at(Moment::exit), last_heaps_); }

}  // namespace gctap::dotnet
