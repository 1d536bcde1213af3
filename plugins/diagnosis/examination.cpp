#include "examination.hpp"

#include "advice.hpp"
#include "analysis/account.hpp"

namespace diagnosis {

using namespace std::chrono_literals;

namespace {

/// A wait for the last thread is slow if that thread may have run for this long in it: more than a time slice.
constexpr Ns slow_wait = 15ms;
/// A wait this long is not the scheduler's doing even if the thread did not run, as in a page fault.
constexpr Ns endless_wait = 500ms;
constexpr std::size_t most_waits = 1024;

/// At 512 bytes a card, 4 MB of old objects.
constexpr std::int64_t many_cards = 8192;

struct Need {
    const char* finding;
    const char* source;
    bool thread_only = false;
};

constexpr Need needs[] = {
    {"slow-to-stop", Stop::hook_name},         {"slow-to-stop", name_of(Detail::last_thread), true},
    {"explicit-gc", PauseEnd::hook_name},      {"explicit-gc", name_of(Detail::requester), true},
    {"allocation-hog", Threads::hook_name},    {"large-objects", PauseEnd::hook_name},
    {"heap-growth", CycleEnd::hook_name},      {"card-storm", CardCleaning::hook_name},
    {"cpu-throttled", CpuSample::hook_name},   {"allocation-stall", Stall::hook_name},
    {"numa-remote", AllocContexts::hook_name}, {"gc-thrash", PauseEnd::hook_name},
};

Triggered* triggered(Evidence& evidence, Trigger trigger) {
    if (trigger == Trigger::program) return &evidence.by_program;
    return trigger == Trigger::large_allocation ? &evidence.by_large_objects : nullptr;
}

}  // namespace

Depth ask_for_evidence(const Host& host) {
    const std::string choice = host.get(evidence_option);
    // Samples of CPU time come with ticks, and tell a thread that would not stop from one that could not run.
    host.tick_every(1s);
    if (choice != "full") {
        host.ignore<CardCleaning>();
        host.ignore<CardRefinement>();
    }
    if (choice == "cheap") {
        host.ignore<AllocContexts>();
        return Depth::cheap;
    }
    host.want(Detail::last_thread);
    host.want(Detail::requester);
    return choice == "full" ? Depth::full : Depth::moderate;
}

Standstill::Standstill(const PauseEnd& pause)
    : time(standstill_of(pause).from),
      stopped(standstill_of(pause).length()),
      cycle(pause.cycle()),
      kind(pause.kind()),
      cause(pause.cause()),
      last_thread(pause.last_thread()),
      time_to_stop(pause.time_to_stop()),
      work(std::min(pause.duration(), pause.gc_cpu().value_or(Ns::max()))),
      cpu_wait(pause.gc_cpu() ? std::optional(pause.duration() - work) : std::nullopt),
      rest(std::max(stopped - pause.duration() - time_to_stop.value_or(Ns{}), Ns{})) {}

Standstill::Standstill(const Stop& stop)
    : time(standstill_of(stop).from),
      stopped(stop.duration()),
      kind(stop.operation()),
      last_thread(stop.last_thread()),
      time_to_stop(stop.time_to_stop()),
      work(stopped - time_to_stop.value_or(Ns{})) {}

Json Standstill::json(Json record) const {
    record.add("from_ms", time).add("stopped_ms", stopped).add("cycle", cycle).add(cycle ? "kind" : "operation", kind);
    record.add("cause", cause).add("time_to_stop_ms", time_to_stop).add("last_thread", last_thread);
    return record.add("work_ms", work).add("cpu_wait_ms", cpu_wait).add("other_ms", rest);
}

Json Finding::json(Json record) const {
    record.add("finding", name).add("thread", thread).add("cost_ms", cost);
    return record.add("evidence", evidence).add("advice", advice);
}

Json Gap::json(Json record) const {
    return record.add("name", finding).add("thread_only", thread_only).add("reason", reason);
}

Examination::Examination(const ProcessStart& start, Depth depth)
    : collector_(advice_key(start)), heap_(start.heap_max_bytes()) {
    whole_.from = interval_.from = start.time();
    ledger_.start(start);
    if (depth != Depth::full) unavailable_[CardCleaning::hook_name] = "it needs the option evidence: full";
    if (depth != Depth::cheap) return;
    for (const char* name : {AllocContexts::hook_name, name_of(Detail::last_thread), name_of(Detail::requester)}) {
        unavailable_[name] = "it needs the option evidence: moderate";
    }
}

void Examination::add(const Unavailable& event) {
    unavailable_[std::string(event.name())] =
        event.reason().empty() ? std::string(event.name()) + " is unavailable" : event.reason();
}

std::vector<Gap> Examination::gaps() const {
    std::vector<Gap> all;
    for (const Need& need : needs) {
        const auto lack = unavailable_.find(need.source);
        if (lack == unavailable_.end() || (!all.empty() && all.back().finding == need.finding)) continue;
        // Pauses can tell their time to stop where other stops are unknown.
        if (lack->first == Stop::hook_name && knows_waits_) continue;
        all.push_back({need.finding, need.thread_only, lack->second});
    }
    return all;
}

void Examination::add_collection(const auto& event) {
    if (!event.heap_used_bytes()) return;
    heap_used_ = event.heap_used_bytes();
    heap_.add(event.time(), *heap_used_, event.heap_committed_bytes());
    collected_cycle_ = event.cycle();
}

bool Examination::is_futile(const PauseEnd& pause) const {
    const auto used = pause.heap_used_bytes();
    if (!used || pause.concurrent()) return false;
    if (const auto limit = heap_.limit(); limit && *used >= *limit / 5 * 4) return true;
    // The old generation can be full long before the heap is.
    return avoids_full_pauses_ && pause.scope() == Scope::global && pause.trigger() == Trigger::allocation &&
           *used >= pause.heap_before_bytes().value_or(0) / 2;
}

void Examination::add(const PauseEnd& pause) {
    const Ns wall = pause.duration();
    const Ns work = std::min(wall, pause.gc_cpu().value_or(wall));
    const Trigger trigger = pause.trigger();
    const bool unasked = trigger != Trigger::program && trigger != Trigger::tool;
    const bool futile = unasked && is_futile(pause);
    const bool ordinary = unasked && !futile && trigger != Trigger::large_allocation && trigger != Trigger::metadata;
    // Copying data that is being built up to stay is no fault of the garbage.
    double freed = 1;
    if (const auto before = pause.heap_before_bytes(), after = pause.heap_used_bytes(); before && after) {
        freed = std::clamp(ratio(Ns(*before - *after), Ns(*before - heap_used_.value_or(0))), 0.0, 1.0);
    }
    both([&](Evidence& evidence) {
        evidence.pauses.add(wall, work);
        evidence.cpu_wait += wall - work;
        evidence.pause_cpu += pause.gc_cpu().value_or(wall);
        if (Triggered* by = triggered(evidence, trigger)) by->pauses.add(wall, work);
        if (unasked) evidence.unasked.add(wall, work);
        if (futile) evidence.futile.add(wall, work);
        if (ordinary) evidence.garbage.add(scaled(wall, freed), scaled(work, freed));
        // A collector that could not keep up finishes its cycle with the world stopped.
        if (unasked && pause.kind().starts_with("degenerated")) evidence.stalls.add(wall, work);
    });
    last_pause_ = {1, wall, work};
    paused_since_sample_ += wall;
    add_wait(pause.time_to_stop(), pause.last_thread());
    if (collects(pause)) add_collection(pause);
}

void Examination::add(const CycleEnd& cycle) {
    const Ns concurrent = cycle.concurrent() ? cycle.duration() : Ns{};
    both([&](Evidence& evidence) {
        evidence.concurrent += concurrent;
        if (Triggered* by = triggered(evidence, cycle.trigger())) {
            ++by->cycles;
            by->concurrent += concurrent;
            if (!cycle.requester().empty()) by->requesters.add(cycle.requester(), 1);
        }
    });
    avoids_full_pauses_ = avoids_full_pauses_ || cycle.concurrent() || cycle.scope() == Scope::local;
    if (cycle.outcome() == Outcome::abandoned || cycle.outcome() == Outcome::increment) return;
    // Threads that were waiting for memory have taken it by the time that a concurrent cycle ends.
    if (std::exchange(stalled_since_cycle_, {}) > concurrent / 10 && cycle.concurrent()) return heap_.add_blind();
    if (cycle.cycle() != collected_cycle_) add_collection(cycle);
    if (cycle.scope() == Scope::global) heap_.add_global(cycle.time() - cycle.duration());
}

void Examination::add(const Stop& stop) { add_wait(stop.time_to_stop(), stop.last_thread()); }

void Examination::add_wait(std::optional<Ns> length, std::string_view thread) {
    knows_waits_ = knows_waits_ || length;
    if (length < slow_wait) return;
    waits_.push_back({*length, std::string(thread)});
    if (waits_.size() >= most_waits || unavailable_.contains(CpuSample::hook_name)) weigh_waits(std::nullopt);
}

// On a busy machine, a thread that would stop at once must first be given a CPU. It then uses almost none in the wait,
// which the share of the time that mutators were `running` shows. Without that share, half is assumed.
void Examination::weigh_waits(std::optional<double> running) {
    for (const Wait& wait : std::exchange(waits_, {})) {
        const Ns ran = wait.length >= endless_wait ? wait.length : scaled(wait.length, running.value_or(0.5));
        if (ran < slow_wait) continue;
        both([&](Evidence& evidence) {
            evidence.slow_stops.add(wait.length, ran);
            if (!wait.thread.empty()) evidence.last_to_stop.add(wait.thread, wait.length.count());
        });
    }
}

void Examination::add(const Stall& stall) {
    if (stall.kind() == "relocation") return;
    stalled_since_cycle_ += stall.duration();
    both([&](Evidence& evidence) {
        evidence.stalls.add(stall.duration(), stall.duration());
        evidence.stalled.add(stall.thread(), stall.duration().count());
    });
}

void Examination::add(const Threads& threads) {
    ledger_.add(threads);
    for (const Allocator& allocator : ledger_.take()) {
        const std::string name =
            allocator.name.empty() && allocator.tid ? "tid " + std::to_string(*allocator.tid) : allocator.name;
        both([&](Evidence& evidence) { evidence.allocators.add(name, allocator.bytes); });
    }
}

void Examination::add(const CardCleaning& cards) {
    if (cards.cards() < many_cards) return;
    Ns wall = last_pause_.wall;
    if (const auto duration = cards.duration()) {
        wall = std::min(wall, *duration / std::max<std::int64_t>(std::ssize(cards.workers()), 1));
    }
    both([&](Evidence& evidence) {
        evidence.card_scans.add(wall, scaled(wall, ratio(last_pause_.work, last_pause_.wall)));
        evidence.scanned_cards += cards.cards().value_or(0);
        evidence.scans_timed = evidence.scans_timed && cards.duration();
    });
}

void Examination::add(const CardRefinement& cards) {
    const std::int64_t refined = cards.cards().value_or(0) + cards.mutator_cards().value_or(0);
    if (refined < many_cards) return;
    // GC threads refine beside the program, and take one processor of all that it has.
    const double processors = std::max(1.0, cards.process().processors().value_or(1));
    const Ns wall = cards.mutator_duration().value_or(Ns{}) + scaled(cards.duration().value_or(Ns{}), 1 / processors);
    both([&](Evidence& evidence) {
        evidence.refinement.add(wall, scaled(wall, ratio(whole_.pauses.work, whole_.pauses.wall)));
        evidence.refined_cards += refined;
    });
}

void Examination::add(const AllocContexts& contexts) {
    Placement now;
    for (const Context& context : contexts.contexts()) {
        now.local += context.local().value_or(0);
        now.foreign += context.foreign().value_or(0);
    }
    // The heap of a process that has just ended can no longer be placed.
    if (now.local + now.foreign > 0) placement_ = now;
}

void Examination::add(const CpuSample& sample) {
    const CpuUse before = cpu_.use();
    cpu_.add(sample);
    const CpuUse& now = cpu_.use();
    const Ns throttled = sample.throttled() && throttled_ ? std::max(*sample.throttled() - *throttled_, Ns{}) : Ns{};
    if (sample.throttled()) throttled_ = sample.throttled();
    both([&](Evidence& evidence) {
        evidence.cpu.period += now.period - before.period;
        evidence.cpu.gc += now.gc - before.gc;
        evidence.cpu.mutators += now.mutators - before.mutators;
        evidence.cpu.processors = now.processors;
        evidence.throttled += throttled;
    });
    const Ns unpaused = now.period - before.period - std::exchange(paused_since_sample_, {});
    if (unpaused > Ns{}) weigh_waits(std::min(1.0, ratio(now.mutators - before.mutators, unpaused)));
}

void Examination::add(const Lost& lost) {
    both([&](Evidence& evidence) { evidence.missed += lost.count(); });
}

}  // namespace diagnosis
