// The pauses, stopped time, allocation and heap of one process.
#pragma once

#include <gctap/histogram.hpp>
#include <gctap/reports.hpp>
#include <gctap/utilisation.hpp>
#include <utility>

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

/// Bytes allocated, and in how long.
struct Allocation {
    std::int64_t bytes = 0;
    Ns during{};

    void add(std::int64_t more, Ns time) {
        bytes += std::max<std::int64_t>(more, 0);
        during += std::max(time, Ns{});
    }
    std::optional<double> per_second() const {
        return during > Ns{} ? std::optional(static_cast<double>(bytes) / in_seconds(during)) : std::nullopt;
    }
};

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
    Allocation counted;  // by the runtime
    Allocation growth;   // of the heap between collections, which is all that most logs show
    std::optional<HeapAfter> heap;
    std::int64_t events_lost = 0;
    std::int64_t lines_unparsed = 0;

    void add_pause(const PauseEnd& pause) {
        pauses.add(pause.duration());
        KindAndCause key(pause.kind(), pause.cause());
        if (groups.size() >= most_groups && !groups.contains(key)) key = {"(others)", ""};
        groups[key].add(pause.duration());
    }

    bool allocation_estimated() const { return !counted.per_second(); }
    std::optional<double> allocation_rate() const { return (allocation_estimated() ? growth : counted).per_second(); }
};

class Account {
public:
    explicit Account(Ns begin) : last_pause_(begin) { whole_.from = interval_.from = begin; }

    void add(const Unavailable& event) {
        if (event.name() == PauseEnd::hook_name) knows_pauses_ = false;
        if (event.name() == Stop::hook_name) knows_stops_ = false;
        gaps_[std::string(event.name())] = unavailable_text(event);
    }

    void add(const PauseStart& pause) {
        if (const auto bytes = pause.allocated_bytes()) {
            both([&](Tally& tally) { tally.counted.add(*bytes, pause.time() - last_pause_); });
        }
        last_pause_ = pause.time();
    }

    void add(const PauseEnd& pause) {
        both([&](Tally& tally) { tally.add_pause(pause); });
        add_standstill(pause);
        if (collects(pause)) add_collection(pause);
    }

    void add(const CycleEnd& cycle) {
        if (cycle.outcome() != Outcome::abandoned && cycle.cycle() != collected_cycle_) add_collection(cycle);
    }

    void add(const Stop& stop) {
        both([&](Tally& tally) { tally.stops.add(stop.duration()); });
        add_standstill(stop);
    }

    void add(const Stall& stall) {
        both([&](Tally& tally) { tally.stalls.add(stall.duration()); });
    }

    void add(const Lost& lost) {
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
    /// Enough for a long pause of one heap to span thousands of another's, and still count the time once.
    static constexpr std::size_t remembered_standstills = 4096;

    void both(const auto& change) {
        change(whole_);
        change(interval_);
    }

    void add_standstill(const auto& event) {
        const Ns added = standstills_.add(standstill_of(event));
        const auto& held = standstills_.stretches();
        if (held.size() > remembered_standstills) standstills_.forget(held.front().to);
        both([&](Tally& tally) {
            tally.stopped += added;
            if (const auto wait = event.time_to_stop()) tally.time_to_stop.add(*wait);
        });
    }

    void add_collection(const auto& event) {
        const auto used = event.heap_used_bytes();
        if (!used) return;
        const auto before = event.heap_before_bytes();
        const Ns idle = event.time() - event.duration() - collected_at_;
        if (before && whole_.heap && idle >= Ns{}) {
            const std::int64_t grown = *before - whole_.heap->used;
            both([&](Tally& tally) { tally.growth.add(grown, event.time() - collected_at_ - concurrent_part(event)); });
        }
        both([&](Tally& tally) {
            tally.heap = {*used, std::max(*used, tally.heap ? tally.heap->most_used : 0), event.heap_committed_bytes()};
        });
        collected_at_ = event.time();
        collected_cycle_ = event.cycle();
    }

    /// The time in which the program allocated, but the heap's size does not show how much.
    static Ns concurrent_part(const CycleEnd& cycle) { return cycle.concurrent() ? cycle.duration() : Ns{}; }
    static Ns concurrent_part(const PauseEnd& /*pause*/) { return {}; }

    Tally whole_;
    Tally interval_;
    Coverage standstills_;
    Ns last_pause_;
    Ns collected_at_{};
    std::optional<std::int64_t> collected_cycle_;
    bool knows_pauses_ = true;
    bool knows_stops_ = true;
    std::map<std::string, std::string> gaps_;
};

}  // namespace analysis
