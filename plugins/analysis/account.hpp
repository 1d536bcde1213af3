// The pauses, stopped time, allocation and heap of one process.
#pragma once

#include <gctap/histogram.hpp>
#include <gctap/reports.hpp>
#include <utility>

#include "allocation.hpp"
#include "gauge.hpp"
#include "stop_parts.hpp"

namespace analysis {

using namespace gctap;

inline Json durations_json(const Histogram& durations, Json json = {}) {
    return json.add("count", durations.count())
        .add("total_ms", durations.total())
        .add("max_ms", durations.max())
        .add("p50_ms", durations.percentile(50))
        .add("p99_ms", durations.percentile(99));
}

/// A concurrent cycle's pause that frees nothing sees a heap that is still to be collected.
inline bool collects(const PauseEnd& pause) {
    return !pause.concurrent() || pause.heap_before_bytes() > pause.heap_used_bytes();
}

struct HeapAfter {
    std::int64_t used = 0;
    std::int64_t most_used = 0;
    std::optional<std::int64_t> committed;
};

/// The figures of a stretch of time: a whole process, or one interval.
struct Tally {
    static constexpr std::size_t most_groups = 32;
    using KindAndCause = std::pair<std::string, std::string>;

    Ns from{};
    Histogram pauses;
    std::map<KindAndCause, Histogram> groups;
    Histogram time_to_stop;
    Histogram stops;
    Histogram stalls;
    Ns stopped{};
    StopParts stopped_parts;
    std::map<std::string, Ns> phases;
    std::optional<Ns> cpu_wait;  // in pauses, as is the next
    std::optional<Ns> blocked;
    std::optional<std::int64_t> counted_bytes;  // allocated, as the runtime counts them
    std::optional<std::int64_t> grown_bytes;    // by the heap between collections, which is all that most logs show
    Ns uncounted{};                             // at its start, before a late plugin's first count of bytes
    std::optional<std::int64_t> promoted_bytes;
    std::optional<std::int64_t> tenuring_threshold;  // the latest
    std::optional<std::int64_t> freed_objects;
    std::int64_t evacuation_failures = 0;
    std::optional<HeapAfter> heap;
    Gauge metadata;
    Gauge committed_metadata;
    Gauge direct;
    Gauge pending_finalizers;
    Gauge resident;
    std::optional<std::int64_t> proportional_bytes;
    std::optional<RanOut> ran_out;  // the first time that it was fatal, or else the first time
    std::int64_t events_lost = 0;
    std::int64_t lines_unparsed = 0;

    void add_pause(const PauseEnd& pause) {
        pauses.add(pause.duration());
        KindAndCause key(pause.kind(), pause.cause());
        if (groups.size() >= most_groups && !groups.contains(key)) key = {"(others)", ""};
        groups[key].add(pause.duration());
        for (const PausePhase& phase : pause.phases()) {
            const std::string name = phase_name(phase);
            phases[phases.size() < most_groups || phases.contains(name) ? name : "(others)"] += phase.duration();
        }
        accumulate(cpu_wait, pause.cpu_wait());
        accumulate(blocked, pause.blocked());
        accumulate(promoted_bytes, pause.promoted_bytes());
        accumulate(freed_objects, pause.freed_objects());
        if (pause.tenuring_threshold()) tenuring_threshold = pause.tenuring_threshold();
        evacuation_failures += pause.evacuation_failed() ? 1 : 0;
    }

    /// The heap's growth misses what was allocated during concurrent cycles and after the last collection.
    bool allocation_estimated() const { return !counted_bytes; }
    std::optional<std::int64_t> allocated_bytes() const { return counted_bytes ? counted_bytes : grown_bytes; }

    /// Over all of the time up to `now`, quiet stretches included.
    std::optional<double> allocation_rate(Ns now) const { return per_second(allocated_bytes(), now - uncounted); }

    std::optional<double> per_second(std::optional<std::int64_t> amount, Ns now) const {
        if (!amount || now <= from) return std::nullopt;
        return static_cast<double>(*amount) / in_seconds(now - from);
    }
};

class Account {
public:
    explicit Account(const ProcessStart& start) : Account(start.time(), joined_late(start)) {}

    /// If it `begins_late`, the runtime's totals hold time from before `begin`.
    Account(Ns begin, bool begins_late) : allocation_(begins_late), watches_from_start_(!begins_late) {
        whole_.from = interval_.from = begin;
        if (begin == Ns{} && !begins_late) heap_used_ = 0;
    }

    void add(const Unavailable& event) {
        if (event.name() == PauseEnd::hook_name) knows_pauses_ = false;
        if (event.name() == Stop::hook_name) knows_stops_ = false;
        // Few runtimes give the other hooks, and no figure is wrong without them.
        for (const char* needed : {PauseStart::hook_name, PauseEnd::hook_name, CycleEnd::hook_name, Stop::hook_name,
                                   Stall::hook_name, name_of(Detail::phases)}) {
            if (event.name() == needed) gaps_[needed] = unavailable_text(event);
        }
    }

    void add(const PauseStart& pause) {
        if (pause.allocated_bytes()) add_allocation(pause);
    }
    void add(const Threads& threads) { add_allocation(threads); }

    void add(const PauseEnd& pause) {
        both([&](Tally& tally) { tally.add_pause(pause); });
        add_stop(pause);
        if (collects(pause)) add_collection(pause);
    }

    void add(const CycleEnd& cycle) {
        if (cycle.outcome() != Outcome::abandoned && cycle.cycle() != collected_cycle_) add_collection(cycle);
    }

    void add(const Stop& stop) {
        both([&](Tally& tally) { tally.stops.add(stop.duration()); });
        add_stop(stop);
    }

    void add(const Stall& stall) {
        both([&](Tally& tally) { tally.stalls.add(stall.duration()); });
    }

    void add(const MemoryUse& use) {
        both([&](Tally& tally) {
            tally.metadata.set(use.metadata_bytes(), use.metadata_limit_bytes());
            tally.committed_metadata.set(use.metadata_committed_bytes());
            tally.direct.set(use.direct_bytes(), use.direct_limit_bytes());
            tally.pending_finalizers.set(use.pending_finalizers());
        });
    }

    void add(const ResidentMemory& memory) {
        both([&](Tally& tally) {
            tally.resident.set(memory.resident_bytes(), memory.limit_bytes());
            if (memory.proportional_bytes()) tally.proportional_bytes = memory.proportional_bytes();
        });
        // The kernel's peak is of the process's whole life. It is of a later stretch only if it has risen since.
        const auto peak = memory.peak_resident_bytes();
        const bool has_risen = earlier_peak_ && peak > earlier_peak_;
        for (Tally* tally : {&whole_, &interval_}) {
            if (has_risen || (watches_from_start_ && tally->from == whole_.from))
                tally->resident.most = std::max(tally->resident.most, peak);
        }
        earlier_peak_ = peak;
    }

    void add(const OutOfMemory& event) {
        both([&](Tally& tally) {
            if (tally.ran_out && (tally.ran_out->fatal || !event.fatal())) return;
            tally.ran_out = {event.memory(), event.time(), std::string(event.thread()), event.fatal()};
        });
    }

    void add(const Lost& lost) {
        if (lost.what() == Loss::output) return;
        const bool lines = lost.what() == Loss::lines;
        both([&](Tally& tally) { (lines ? tally.lines_unparsed : tally.events_lost) += lost.count(); });
    }

    const Tally& whole() const { return whole_; }

    /// The figures since the last call.
    Tally end_interval(Ns now) { return std::exchange(interval_, Tally{.from = now}); }

    bool knows_pauses() const { return knows_pauses_; }
    bool knows_stopped() const { return knows_pauses_ && knows_stops_; }

    /// For each hook that is unavailable, a sentence that says why.
    const std::map<std::string, std::string>& gaps() const { return gaps_; }

private:
    void both(const auto& change) {
        change(whole_);
        change(interval_);
    }

    void add_allocation(const auto& event) {
        const auto bytes = allocation_.add(event);
        both([&](Tally& tally) {
            accumulate(tally.counted_bytes, bytes);
            // Threads are listed each second while they allocate, so any earlier time without a figure was quiet.
            if (bytes)
                tally.uncounted =
                    std::clamp<Ns>(allocation_.counted_from() - tally.from, Ns{}, std::chrono::seconds(1));
        });
    }

    void add_stop(const auto& event) {
        const Ns added = stopped_.add(standstill_of(event));
        both([&](Tally& tally) {
            tally.stopped += added;
            tally.stopped_parts.add(parts_of(event, added));
            if (const auto wait = event.time_to_stop()) tally.time_to_stop.add(*wait);
        });
    }

    void add_collection(const auto& event) {
        const auto used = event.heap_used_bytes();
        if (!used) return;
        const auto before = event.heap_before_bytes();
        // A log's times can be a millisecond coarse.
        const bool follows = event.time() - event.duration() >= collected_at_ - std::chrono::milliseconds(1);
        // Where nothing is known of the collection before, a young one is taken to have freed what was allocated since.
        if (!heap_used_ && event.scope() == Scope::local) heap_used_ = used;
        both([&](Tally& tally) {
            if (before && heap_used_ && follows)
                accumulate(tally.grown_bytes, {std::max<std::int64_t>(*before - *heap_used_, 0)});
            tally.heap = {*used, std::max(*used, tally.heap ? tally.heap->most_used : 0), event.heap_committed_bytes()};
        });
        heap_used_ = used;
        collected_at_ = event.time();
        collected_cycle_ = event.cycle();
    }

    Tally whole_;
    Tally interval_;
    StoppedTime stopped_;
    AllocationCount allocation_;
    bool watches_from_start_;
    std::optional<std::int64_t> earlier_peak_;
    std::optional<std::int64_t> heap_used_;  // after the last collection
    Ns collected_at_{};
    std::optional<std::int64_t> collected_cycle_;
    bool knows_pauses_ = true;
    bool knows_stops_ = true;
    std::map<std::string, std::string> gaps_;
};

}  // namespace analysis
