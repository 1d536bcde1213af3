// What is known of a stretch of a process's time, for findings to be drawn from. All of it is bounded, and the evidence
// of two stretches adds up to that of both.
#pragma once

#include "analysis/cpu_periods.hpp"
#include "analysis/gauge.hpp"
#include "long_stops.hpp"
#include "lost_time.hpp"
#include "shares.hpp"

namespace diagnosis {

/// Who and what code was behind the events of one kind.
struct Blame {
    Shares threads;
    CodeShares code;

    void add(std::string_view thread, const List<StackFrame>& stack, std::int64_t amount) {
        if (!thread.empty()) threads.add(thread, amount);
        if (!stack.empty()) code.add(stack, amount);
    }
    void add(const Blame& more) {
        threads.add(more.threads);
        code.add(more.code);
    }
};

/// How data moves through the generations, in bytes.
struct Flow {
    std::int64_t local_pauses = 0;
    std::int64_t allocated = 0;  // before those pauses
    std::int64_t committed = 0;  // the sum of the heap's size at each of them
    std::int64_t promoted = 0;   // or, if that is more, the heap's growth from one collection to the next
    std::int64_t died_old = 0;
    std::optional<std::int64_t> copied;  // within the nursery or out of it, if the runtime gives its spaces
    Ns longest{};                        // of those pauses
    std::int64_t copied_in_longest = 0;

    /// These two are for each of those pauses, of which there must be some.
    std::int64_t mean_eden() const { return allocated / local_pauses; }
    std::int64_t mean_survivors() const { return std::max(copied.value_or(0), promoted) / local_pauses; }

    void add(const Flow& more) {
        const Flow& slower = more.longest > longest ? more : *this;
        *this = {local_pauses + more.local_pauses,
                 allocated + more.allocated,
                 committed + more.committed,
                 promoted + more.promoted,
                 died_old + more.died_old,
                 copied,
                 slower.longest,
                 slower.copied_in_longest};
        accumulate(copied, more.copied);
    }
};

/// The sizes that a collector meant its heap to reach, and the live data that it set them from.
struct HeapGoals {
    std::int64_t cycles = 0;
    double goal_bytes = 0;  // the sums
    double live_bytes = 0;
    double root_bytes = 0;

    std::int64_t mean_goal() const { return mean_of(goal_bytes); }
    std::int64_t mean_live() const { return mean_of(live_bytes); }
    std::int64_t mean_roots() const { return mean_of(root_bytes); }
    void add(const HeapGoals& more) {
        *this = {cycles + more.cycles, goal_bytes + more.goal_bytes, live_bytes + more.live_bytes,
                 root_bytes + more.root_bytes};
    }

private:
    std::int64_t mean_of(double sum) const {
        return cycles > 0 ? static_cast<std::int64_t>(sum / static_cast<double>(cycles)) : 0;
    }
};

struct CardWork {
    std::int64_t scans = 0;  // that took very many cards
    std::int64_t scanned = 0;
    Cost refinement;  // between cycles, where very many cards were refined
    std::int64_t refined = 0;

    void add(const CardWork& more) {
        scans += more.scans;
        scanned += more.scanned;
        refinement.add(more.refinement);
        refined += more.refined;
    }
};

struct WorstStop {
    StopDetail detail;
    Cause cause;        // of most of it
    std::string phase;  // its longest
    Ns in_phase{};
    bool phase_is_inspection = false;
};

struct Evidence {
    Ns from{};
    std::optional<Interval> active;  // from the start of its first stop or stall to the end of its last, or of a cycle
    LostTime lost;
    Cost pauses;
    Shares pause_kinds;  // their time, by kind and cause
    Shares phases;
    Ns with_phases{};  // the time of the pauses that have any
    std::optional<WorstStop> longest;
    Ns pause_cpu{};
    Ns cpu_wait{};       // in pauses, as measured
    Ns known_blocked{};  // likewise
    std::int64_t major_faults = 0;
    CpuUse cpu;
    Ns throttled{};

    Blame allocators;
    Blame large_allocators;
    std::int64_t largest_object = 0;  // of the large ones
    Blame explicit_callers;
    std::int64_t explicit_full_pauses = 0;
    Blame direct_callers;
    CodeShares buffer_makers;
    Blame large_callers;
    Blame metadata_callers;
    Blame tools;
    Shares operations;  // the time of stops that are not for GC
    Blame triggers;     // the allocations that started futile collections
    std::int64_t futile_freed = 0;
    std::int64_t failed_evacuations = 0;
    std::int64_t soft_references_cleared = 0;
    std::int64_t reliefs = 0;  // full collections that freed much, just after one that freed next to nothing

    Cost slow_stops;
    Blame last_to_stop;
    Blame stalled;
    Blame held_off;
    Shares holders;  // of critical sections

    Cost ordinary_marking;  // in pauses that have no special cause
    HeapGoals goals;
    HeapGoals tight_goals;  // those that left little room above the live data
    Flow flow;

    /// The line that allocates most. There is none if most allocation is in threads that are not sampled.
    std::optional<Code> top_allocator() const {
        return allocators.code.total() >= flow.allocated / 10 ? allocators.code.top() : std::nullopt;
    }
    std::optional<std::int64_t> promoted;  // as the pauses report it
    CardWork cards;
    std::int64_t missed = 0;

    void cover(Interval more) {
        active = active ? Interval{std::min(active->from, more.from), std::max(active->to, more.to)} : more;
    }

    template <class Ended>
    void add_stop(const Ended& event, Cause cause) {
        cover(standstill_of(event));
        if (longest && standstill_of(event).length() <= longest->detail.stopped) return;
        longest = {StopDetail(event), cause};
        if constexpr (std::same_as<Ended, PauseEnd>) {
            for (const PausePhase& phase : event.phases()) {
                if (phase.duration() > longest->in_phase)
                    longest = {longest->detail, cause, std::string(phase.name()), phase.duration(), phase.inspection()};
            }
        }
    }

    /// `later` is the stretch that follows.
    void add(const Evidence& later);

    /// The CPU time that GC threads took beside the program, in concurrent cycles of this total length.
    Ns concurrent_cpu(Ns length) const {
        return scaled(std::max(cpu.gc - pause_cpu, Ns{}), ratio(length, lost.total().concurrent));
    }
};

}  // namespace diagnosis
