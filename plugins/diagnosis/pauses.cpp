// Books the time of each stop and cycle under its cause.
#include "analysis/account.hpp"
#include "analysis/naming.hpp"
#include "examination.hpp"
#include "rules.hpp"

namespace diagnosis {
namespace {

constexpr std::size_t most_waits = 1024;

/// The cause that a trigger names by itself.
std::optional<Cause> cause_named_by(Trigger trigger) {
    switch (trigger) {
        case Trigger::program: return Cause::program;
        case Trigger::external_memory: return Cause::direct_memory;
        case Trigger::large_allocation: return Cause::large_objects;
        case Trigger::metadata: return Cause::metadata;
        case Trigger::tool: return Cause::other_stops;
        default: return std::nullopt;
    }
}

bool is_for_room(Trigger trigger) {
    return cause_named_by(trigger).value_or(Cause::large_objects) == Cause::large_objects;
}

Blame* callers_of(Cause cause, Evidence& evidence) {
    switch (cause) {
        case Cause::program: return &evidence.explicit_callers;
        case Cause::direct_memory: return &evidence.direct_callers;
        case Cause::large_objects: return &evidence.large_callers;
        case Cause::metadata: return &evidence.metadata_callers;
        case Cause::other_stops: return &evidence.tools;
        case Cause::futile: return &evidence.triggers;
        default: return nullptr;
    }
}

/// Takes this much of the wall time out of one event's cost, with its share of the work.
Cost split_off(Cost& cost, Ns wall) {
    wall = std::clamp(wall, Ns{}, cost.wall);
    const Ns work = scaled(cost.work, ratio(wall, cost.wall));
    cost = {cost.count, cost.wall - wall, cost.work - work, cost.wall - wall, cost.work - work};
    return {wall > Ns{} ? 1 : 0, wall, work, wall, work};
}

void book(Evidence& evidence, Cause cause, Ns time) {
    if (time > Ns{}) evidence.lost[cause].stopped.add(time, time);
}

std::optional<Ns> time_in(const PauseEnd& pause, PhaseRole role) {
    std::optional<Ns> time;
    for (const PausePhase& phase : pause.phases()) {
        if (phase.role() == role) accumulate(time, {phase.duration()});
    }
    return time;
}

/// A flag such as -XX:+HeapDumpBeforeFullGC puts this time inside a pause, though it collects nothing.
Ns time_in_dumps(const PauseEnd& pause) {
    Ns time{};
    for (const PausePhase& phase : pause.phases()) {
        if (phase.inspection()) time += phase.duration();
    }
    return time;
}

/// The part of a stop in which the collector could not run. A log gives only the CPU time of the whole process, and a
/// busy machine takes some of that away too, so there a pause counts only if it got next to none.
Ns blocked_in(const PauseEnd& pause, const StopParts& parts) {
    if (pause.blocked()) return *pause.blocked();
    if (pause.gc_cpu() || !pause.user_cpu()) return {};
    const Ns cpu = *pause.user_cpu() + pause.system_cpu().value_or(Ns{});
    const Ns length = parts.pauses + parts.other;
    return length >= 50ms && cpu <= length / 5 ? length - cpu : Ns{};
}

}  // namespace

bool Examination::leaves_heap_full(const auto& event) const {
    if (has_goals_) return heap_is_full_;
    if (fruitless_fulls_ >= gc_thrash::least_fruitless) return true;
    const auto used = event.heap_used_bytes();
    if (!used) return false;
    if (const auto limit = memory_.heap.limit())
        return *used >= gc_thrash::nearly_all_of(runtime_->room_for_old(*limit));
    // With no known limit: a collector that avoids full pauses had to make one, and freed little.
    return has_generations_ && !event.concurrent() && event.trigger() == Trigger::allocation &&
           runtime_->traits.always_has_heap_limit &&
           *used >= gc_thrash::nearly_all_of(event.heap_before_bytes().value_or(0));
}

Cause Examination::cause_of(const PauseEnd& pause) const {
    const bool whole_heap = pause.scope() == Scope::global;
    const bool is_full = whole_heap && !pause.concurrent() ? leaves_heap_full(pause) : heap_is_full_;
    if (const auto named = cause_named_by(pause.trigger()); named && !(is_full && *named == Cause::large_objects))
        return *named;
    if (is_full) return Cause::full_heap;
    // A collector that could not keep up finishes its cycle with the world stopped.
    if (pause.degenerated()) return Cause::no_memory;
    if (pause.evacuation_failed() || (after_failure_ && whole_heap && !pause.concurrent()))
        return Cause::evacuation_failure;
    if (const auto freed = pause.freed_objects();
        freed && static_cast<double>(*freed) < futile_collections::few_objects_per_ms * in_ms(pause.duration())) {
        return Cause::futile;
    }
    return whole_heap && has_generations_ ? Cause::old_generation : Cause::garbage;
}

/// Returns the cause that got most of it.
Cause Examination::book_collecting(const PauseEnd& pause, Cause cause, Cost cost, Evidence& evidence) {
    last_pause_ = {.pause = cost.wall, .in_cards = time_in(pause, PhaseRole::cards)};
    if (cause != Cause::garbage && cause != Cause::old_generation) {
        evidence.lost[cause].stopped.add(cost);
        return cause;
    }
    Cost whole = cost;
    evidence.ordinary_marking.add(split_off(whole, time_in(pause, PhaseRole::marking).value_or(Ns{})));
    const Cost references = split_off(cost, time_in(pause, PhaseRole::references).value_or(Ns{}));
    evidence.lost[Cause::references].stopped.add(references);
    // Only the end of a log shows that it has no counts of cards.
    knows_card_time_ = knows_card_time_ || last_pause_.in_cards;
    // Every pause spends a little in each of these phases, which is a cost of collecting at all.
    std::pair most(references.wall, Cause::references);
    for (const auto& [role, of_phase] : {std::pair{PhaseRole::cards, Cause::cards},
                                         {PhaseRole::roots, Cause::roots},
                                         {PhaseRole::weak_roots, Cause::weak_roots}}) {
        const Ns time = time_in(pause, role).value_or(Ns{});
        if (time < std::max(scaled(last_pause_.pause, least_share_of_phase), least_phase)) continue;
        evidence.lost[of_phase].stopped.add(split_off(cost, time));
        last_pause_.cards_booked = last_pause_.cards_booked || role == PhaseRole::cards;
        most = std::max(most, {time, of_phase});
    }
    // Copying data that is being built up to stay is no fault of the garbage.
    const auto before = pause.heap_before_bytes();
    const auto after = pause.heap_used_bytes();
    if (cause == Cause::garbage && before && after && collects(pause) && (heap_used_ || pause.cycle() == 0)) {
        const double stayed =
            std::clamp(fraction(*after - heap_used_.value_or(0), *before - heap_used_.value_or(0)), 0.0, 1.0);
        last_pause_.survivors = split_off(cost, scaled(cost.wall, stayed));
        evidence.lost[Cause::survivors].stopped.add(last_pause_.survivors);
    }
    if (cause == Cause::garbage) last_pause_.garbage = cost;
    evidence.lost[cause].stopped.add(cost);
    return std::max({most, {last_pause_.survivors.wall, Cause::survivors}, {cost.wall, cause}}).second;
}

// A background collection frees old objects between pauses. That shows as an old generation which is smaller after a
// young pause than its last size and the promoted bytes would make it.
void Examination::follow_old_generation(const PauseEnd& pause, Evidence& evidence) {
    std::optional<std::int64_t> old;
    for (const Space& space : pause.spaces()) {
        if (space.role() == SpaceRole::tenured) accumulate(old, space.used_bytes());
    }
    if (!old) return;
    if (const auto last = std::exchange(old_bytes_, old); last && pause.promoted_bytes())
        evidence.flow.died_old += std::max<std::int64_t>(*last + *pause.promoted_bytes() - *old, 0);
}

void Examination::follow_flow(const PauseEnd& pause, Evidence& evidence) const {
    const auto before = pause.heap_before_bytes();
    const auto after = pause.heap_used_bytes();
    if (!before || !after || !heap_used_ || !collects(pause)) return;
    Flow& flow = evidence.flow;
    if (pause.scope() != Scope::local || pause.mixed())
        flow.died_old += std::max<std::int64_t>(*heap_used_ - *after, 0);
    // A young collection that frees nothing has given up, and leaves its work to a full one.
    if (pause.scope() != Scope::local || *after >= *before) return;
    // V8 allocates straight into the old generation at sites whose objects have survived, which is promotion too.
    const std::int64_t promoted = std::max<std::int64_t>({pause.promoted_bytes().value_or(0), *after - *heap_used_, 0});
    std::optional<std::int64_t> copied;
    for (const Space& space : pause.spaces()) {
        if (space.role() == SpaceRole::nursery) accumulate(copied, space.used_bytes());
    }
    if (copied) *copied += pause.promoted_bytes().value_or(promoted);
    flow.add({1, std::max<std::int64_t>(*before - *heap_used_, 0), pause.heap_committed_bytes().value_or(*before),
              promoted, 0, copied, pause.duration(), copied.value_or(promoted)});
}

// Full collections that come one after another and free nothing show a full heap, whatever is known of its limit. A
// last one that frees much has cleared the soft references, unless the program has run out and let go.
void Examination::follow_full_pauses(const PauseEnd& pause, Evidence& evidence) {
    const auto before = pause.heap_before_bytes();
    const auto after = pause.heap_used_bytes();
    const auto named = cause_named_by(pause.trigger());
    if (!before || !after || pause.concurrent() || (named && named != Cause::large_objects)) return;
    const bool is_full =
        pause.scope() == Scope::global && (runtime_->traits.always_has_heap_limit || memory_.heap.limit());
    if (*after >= *before / 10 * 9) {
        fruitless_fulls_ += is_full ? 1 : 0;
        return;
    }
    const bool followed_at_once = *before - heap_used_.value_or(0) < *before / 50;
    if (std::exchange(fruitless_fulls_, 0) > 0 && is_full && followed_at_once && *after < *before / 4 * 3) {
        ++evidence.reliefs;
        memory_.after_relief = after;
    }
}

void Examination::follow_freed(const PauseEnd& pause) {
    if (!pause.freed_objects()) return;
    // What a call or the runtime's exit frees has not waited.
    if (pause.trigger() != Trigger::allocation) {
        freed_since_reading_ = 0;
        return;
    }
    Freed& freed = memory_.freed;
    ++freed.collections;
    freed.objects += *pause.freed_objects();
    freed_since_reading_ += *pause.freed_objects();
    accumulate(freed.malloc_bytes, pause.freed_malloc_bytes());
    if (pause.freed_malloc_bytes() > freed.most_at_once) {
        freed.most_at_once = pause.freed_malloc_bytes().value_or(0);
        freed.objects_then = *pause.freed_objects();
    }
}

void Examination::add_collection(const auto& event) {
    if (!event.heap_used_bytes()) return;
    heap_used_ = event.heap_used_bytes();
    memory_.history.add_collection(event.time(), event.heap_before_bytes(), *heap_used_, event.scope());
    memory_.heap.add(event.time(), *heap_used_,
                     runtime_->traits.commits_on_demand ? std::nullopt : event.heap_committed_bytes());
    collected_cycle_ = event.cycle();
}

void Examination::add(const PauseEnd& pause) {
    Evidence& evidence = stretches_.at(pause.time());
    stretches_.add_stop(standstill_of(pause));
    const StopParts parts = parts_of(pause, stopped_.add(standstill_of(pause)));
    const Ns cpu = cpu_of(pause).value_or(pause.duration());
    evidence.pauses.add(pause.duration(), std::min(pause.duration(), cpu));
    evidence.pause_cpu += pause.gc_cpu().value_or(pause.duration());
    evidence.pause_kinds.add(joined(pause.kind(), ": ", pause.cause()), pause.duration().count());
    for (const PausePhase& phase : pause.phases()) evidence.phases.add(phase_name(phase), phase.duration().count());
    if (!pause.phases().empty()) evidence.with_phases += pause.duration();
    evidence.cpu_wait += pause.cpu_wait().value_or(Ns{});
    accumulate(evidence.promoted, pause.promoted_bytes());
    evidence.major_faults += pause.major_faults().value_or(0);

    Ns collecting = parts.pauses;
    Ns around = parts.resuming + parts.other;
    // A tool does its own work, such as writing a dump, in the same stop as the collection that it asks for.
    const bool is_for_a_tool = pause.trigger() == Trigger::tool;
    if (is_for_a_tool) collecting += std::exchange(around, Ns{});
    const Ns dumping = take_from(collecting, time_in_dumps(pause));
    book(evidence, Cause::heap_dumps, dumping);
    const Ns unable_to_run = is_for_a_tool ? Ns{} : std::max(blocked_in(pause, parts) - dumping, Ns{});
    Ns blocked = take_from(around, unable_to_run);
    blocked += take_from(collecting, unable_to_run - blocked);
    if (pause.blocked()) evidence.known_blocked += blocked;
    // Some runtimes stop the other threads first, and then wait for a critical section to end.
    const bool held_off = parts.reaching > Ns{} && std::exchange(held_off_until_, std::nullopt) == work_of(pause).from;
    const Cause reaching = held_off ? Cause::critical_section : Cause::reaching;
    book(evidence, reaching, parts.reaching);
    book(evidence, Cause::around, around);
    book(evidence, Cause::blocked, blocked);
    evidence.soft_references_cleared += pause.soft_references_cleared().value_or(0);
    follow_full_pauses(pause, evidence);
    follow_freed(pause);
    const Cause cause = cause_of(pause);
    Cost cost;
    cost.add(collecting, std::min(collecting, cpu));
    std::pair most(collecting, book_collecting(pause, cause, cost, evidence));
    most = std::max({most, {parts.reaching, reaching}, {around, Cause::around}, {blocked, Cause::blocked}});
    evidence.add_stop(pause, dumping > most.first ? Cause::heap_dumps : most.second);

    if (cause == Cause::other_stops) evidence.operations.add(pause.cause(), collecting.count());
    if (cause == Cause::program && pause.scope() == Scope::global && !pause.concurrent())
        ++evidence.explicit_full_pauses;
    if (cause == Cause::futile) {
        futile_cycle_ = pause.cycle();
        evidence.futile_freed += pause.freed_objects().value_or(0);
    }
    if (cause == Cause::evacuation_failure && pause.evacuation_failed()) ++evidence.failed_evacuations;
    if (!pause.concurrent()) after_failure_ = pause.evacuation_failed();
    paused_since_sample_ += pause.duration();
    if (!held_off) add_wait(pause);
    // A runtime that collects twice for one call says so of the second pause alone.
    if (pause.in_explicit_call() && pause.trigger() == first_trigger_) repeated_cycle_ = pause.cycle();
    if (cause_named_by(pause.trigger()))
        first_trigger_ = pause.in_explicit_call() ? std::nullopt : std::optional(pause.trigger());
    if (runtime_->traits.frees_old_between_pauses) follow_old_generation(pause, evidence);
    follow_flow(pause, evidence);
    memory_.history.add(pause, parts.total() - dumping - blocked, is_for_room(pause.trigger()));
    memory_.most_committed = std::max(memory_.most_committed, pause.heap_committed_bytes());
    if (collects(pause)) add_collection(pause);
}

// A collector that sets its heap a goal is short of room when that goal is near the live data.
void Examination::follow_goal(const CycleEnd& cycle, Evidence& evidence) {
    const std::int64_t goal = cycle.heap_goal_bytes().value_or(0);
    const auto live = memory_.heap.live();
    has_goals_ = has_goals_ || cycle.heap_goal_bytes();
    if (!has_goals_) return;
    // The goal was set from what the cycle before had found.
    const std::int64_t roots = std::exchange(memory_.root_bytes, cycle.root_bytes().value_or(0));
    if (live && cycle.root_bytes()) {
        if (!memory_.with_roots) memory_.with_roots.emplace(std::nullopt);
        memory_.with_roots->add(cycle.time(), *live + memory_.root_bytes, std::nullopt);
        memory_.with_roots->add_global(false);
    }
    heap_is_full_ = goal > 0 && live && goal + roots < gc_thrash::tight_goal_for(*live + roots);
    if (goal <= 0 || !live) return;
    (heap_is_full_ ? evidence.tight_goals : evidence.goals)
        .add({1, static_cast<double>(goal), static_cast<double>(*live), static_cast<double>(roots)});
}

void Examination::add(const CycleEnd& cycle) {
    Evidence& evidence = stretches_.at(cycle.time());
    if (const auto cpu = cycle.background_cpu()) {
        evidence.cpu.gc += std::max(*cpu, Ns{}) + std::exchange(paused_since_sample_, {});
        evidence.cpu.processors = runtime_->setup.processors;
    }
    follow_goal(cycle, evidence);
    memory_.last_cycle = cycle.time();
    evidence.cover({cycle.time(), cycle.time()});
    const bool whole_heap = cycle.scope() == Scope::global;
    Cause cause = heap_is_full_                    ? Cause::full_heap
                  : whole_heap && has_generations_ ? Cause::old_generation
                                                   : Cause::garbage;
    if (cycle.cycle() == futile_cycle_) cause = Cause::futile;
    cause = cause_named_by(cycle.trigger()).value_or(cause);
    const Ns concurrent = cycle.concurrent() ? cycle.duration() : Ns{};
    const bool follows_request =
        (cycle.concurrent() && runtime_->traits.marking_repeats_cause) || cycle.cycle() == repeated_cycle_;
    evidence.lost[cause].add({.concurrent = concurrent, .cycles = follows_request ? 0 : 1});
    if (Blame* callers = callers_of(cause, evidence)) {
        callers->add(cycle.requester(), cycle.requester_stack(), std::max<std::int64_t>(cycle.duration().count(), 1));
    }

    if (runtime_->traits.counts_references && cycle.trigger() == Trigger::allocation)
        memory_.triggers.add(cycle.requester_stack(), 1);

    has_generations_ = has_generations_ || cycle.scope() == Scope::local;
    const std::int64_t confirmed = memory_.heap.global_cycles();
    follow_live_data(cycle);
    memory_.history.add(cycle, is_for_room(cycle.trigger()));
    if (memory_.heap.global_cycles() > confirmed)
        memory_.history.confirm(memory_.heap.live().value_or(0), cycle.scope() == Scope::global && !cycle.concurrent());
}

void Examination::follow_live_data(const CycleEnd& cycle) {
    if (cycle.outcome() == Outcome::abandoned || cycle.outcome() == Outcome::increment) return;
    const bool whole_heap = cycle.scope() == Scope::global;
    // Threads that were waiting for memory have taken it by the time that a concurrent cycle ends.
    if (std::exchange(stalled_since_cycle_, {}) > cycle.duration() / 10 && cycle.concurrent()) return;
    if (cycle.cycle() != collected_cycle_) add_collection(cycle);
    if (const auto size = cycle.heap_committed_bytes();
        size && !heap_used_ && runtime_->traits.sizes_heap_by_live_data) {
        memory_.heap.add(cycle.time(), *size, std::nullopt);
        memory_.trend_is_of_size = true;
    }
    const auto live = memory_.heap.live();
    if (whole_heap) {
        memory_.sites.expect_in_flight();
        memory_.heap.add_global(cycle.concurrent() && runtime_->traits.concurrent_cycle != ConcurrentCycle::frees);
    } else if (!cycle.mixed()) {
        memory_.heap.add_young();
    }
    if (whole_heap && !cycle.concurrent()) {
        heap_is_full_ = leaves_heap_full(CycleEnd(cycle).heap_used_bytes(heap_used_));
    } else if (memory_.heap.live() != live) {
        heap_is_full_ = leaves_heap_full(CycleEnd().concurrent(true).heap_used_bytes(memory_.heap.live()));
    }
}

void Examination::add(const Stop& stop) {
    Evidence& evidence = stretches_.at(stop.time());
    stretches_.add_stop(standstill_of(stop));
    const StopParts parts = parts_of(stop, stopped_.add(standstill_of(stop)));
    book(evidence, Cause::reaching, parts.reaching);
    book(evidence, Cause::around, parts.resuming);
    book(evidence, Cause::other_stops, parts.operations);
    evidence.add_stop(stop, parts.reaching > parts.operations ? Cause::reaching : Cause::other_stops);
    evidence.operations.add(stop.operation(), parts.operations.count());
    evidence.tools.add(stop.requester(), stop.requester_stack(), parts.operations.count());
    add_wait(stop);
}

void Examination::add_wait(const auto& event) {
    const auto length = event.time_to_stop();
    knows_waits_ = knows_waits_ || length;
    if (length < slow_to_stop::slow_wait) return;
    waits_.push_back({*length, std::string(event.last_thread()), stack_of(event.last_stack())});
    if (waits_.size() >= most_waits || unavailable_.contains(CpuSample::hook_name))
        weigh_waits(std::nullopt, event.time());
}

// On a busy machine, a thread that would stop at once must first be given a CPU. It then uses almost none in the wait,
// which the share of the time that mutators were `running` shows. Without that share, half is assumed.
void Examination::weigh_waits(std::optional<double> running, Ns now) {
    Evidence& evidence = stretches_.at(now);
    for (Wait& wait : std::exchange(waits_, {})) {
        const Ns ran =
            wait.length >= slow_to_stop::endless_wait ? wait.length : scaled(wait.length, running.value_or(0.5));
        if (ran < slow_to_stop::slow_wait) continue;
        evidence.slow_stops.add(wait.length, ran);
        if (!wait.thread.empty()) evidence.last_to_stop.threads.add(wait.thread, wait.length.count());
        evidence.last_to_stop.code.add(Code{std::move(wait.stack), "", wait.length.count()});
    }
}

// The count of cards comes after the pause, so its time moves from where the pause was booked.
void Examination::add(const CardCleaning& cards) {
    if (cards.cards() < card_storm::many_cards) return;
    Evidence& evidence = stretches_.at(cards.time());
    evidence.cards.add({1, cards.cards().value_or(0)});
    if (std::exchange(last_pause_.cards_booked, true)) return;
    Ns time = last_pause_.pause;
    if (const auto duration = cards.duration())
        time = *duration / std::max<std::int64_t>(std::ssize(cards.workers()), 1);
    time = std::max(time, last_pause_.in_cards.value_or(Ns{}));
    // Where the scan is not timed, a pause that copied much is explained by that.
    if (!cards.duration() && !last_pause_.in_cards) last_pause_.survivors = {};
    const double part = ratio(time, last_pause_.garbage.wall + last_pause_.survivors.wall);
    Cost scan;
    for (auto [cause, booked] :
         {std::pair{Cause::garbage, last_pause_.garbage}, {Cause::survivors, last_pause_.survivors}}) {
        const Cost moved = split_off(booked, scaled(booked.wall, part));
        evidence.lost[cause].stopped.add({0, -moved.wall, -moved.work});
        scan.add(moved);
    }
    if (scan.wall > Ns{}) evidence.lost[Cause::cards].stopped.add(scan.wall, scan.work);
}

void Examination::add(const CardRefinement& cards) {
    const std::int64_t refined = cards.cards().value_or(0) + cards.mutator_cards().value_or(0);
    if (refined < card_storm::many_cards) return;
    // GC threads refine beside the program, and take one processor of all that it has.
    const double processors = std::max(1.0, runtime_->setup.processors.value_or(1));
    const Ns wall = cards.mutator_duration().value_or(Ns{}) + scaled(cards.duration().value_or(Ns{}), 1 / processors);
    Evidence& evidence = stretches_.at(cards.time());
    evidence.cards.refinement.add(wall, scaled(wall, ratio(evidence.pauses.work, evidence.pauses.wall)));
    evidence.cards.refined += refined;
}

}  // namespace diagnosis
