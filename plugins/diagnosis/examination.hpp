// Watches one process, and says what hurts it. doctor prints this, and report shows it.
#pragma once

#include <gctap/host.hpp>

#include "analysis/thread_allocations.hpp"
#include "judge.hpp"
#include "sizing.hpp"

namespace diagnosis {

/// How much evidence is gathered, and so how much the traced process pays.
enum class Depth { cheap, moderate, full };

inline constexpr auto evidence_option =
    Option{"evidence", "full",
           "What to gather: moderate leaves out stacks, phases and cards; cheap also leaves out NUMA, what pauses "
           "waited for, and who was waited for or asked"}
        .one_of("cheap|moderate|full");

/// Reads evidence_option, and asks the host for that much.
Depth ask_for_evidence(const Host& host);

class Examination {
public:
    Examination(const ProcessStart& start, Depth depth);

    void add(const Unavailable& event);
    void add(const PauseStart& pause) { memory_.history.add(pause); }
    void add(const PauseEnd& pause);
    void add(const CycleEnd& cycle);
    void add(const Stop& stop);
    void add(const Stall& stall);
    void add(const Threads& threads);
    void add(const CardCleaning& cards);
    void add(const CardRefinement& cards);
    void add(const AllocationSample& sample);
    void add(const CpuSample& sample);
    void add(const Lost& lost);
    void add(const AllocContexts& contexts) { memory_.add(contexts); }
    void add(const Survivors& survivors);
    void add(const MemoryUse& use) { memory_.add(use); }
    void add(const OutOfMemory& event) { memory_.add(event); }
    void add(const ResidentMemory& memory);
    void add(const NativeSites& blocks) { memory_.add(blocks); }
    void add(const ThreadSites& threads) { memory_.add(threads); }
    void add(const HeapHolders& holders);
    void add(const SettingsChanged& changed) { runtime_->setup.add(changed.settings()); }

    /// Judges the time since the last call.
    Verdict end_interval(Ns now);

    /// Judges all the time so far, with the process running.
    Verdict so_far(Ns now);

    /// Judges the whole run, and its worst stretch.
    Verdict finish(const ProcessEnd& end);

    /// Sizes the heap by all the time so far, whose `verdict` has just been given. `end` is absent while the process is
    /// watched.
    Sizing size(const SizingRequest& request, const Verdict& verdict, Ns now,
                const std::optional<ProcessEnd>& end) const;

    /// Up to the last verdict.
    const Evidence& whole() const { return stretches_.whole(); }

    std::vector<Gap> gaps() const;
    bool knows_stops() const { return !unavailable_.contains(Stop::hook_name); }

    /// Why the process's pauses are unknown, if they are. To have no finding then says nothing of its health.
    std::optional<std::string> why_pauses_are_unknown() const;

private:
    struct Wait {
        Ns length;
        std::string thread;
        Stack stack;
    };

    /// The part of the last pause that is booked as ordinary collecting.
    struct Ordinary {
        Cost garbage;
        Cost survivors;
        Ns pause{};
        std::optional<Ns> in_cards;  // by its phases
        bool cards_booked = false;
    };

    Cause cause_of(const PauseEnd& pause) const;
    bool leaves_heap_full(const auto& event) const;
    Cause book_collecting(const PauseEnd& pause, Cause cause, Cost cost, Evidence& evidence);
    void follow_flow(const PauseEnd& pause, Evidence& evidence) const;
    void follow_old_generation(const PauseEnd& pause, Evidence& evidence);
    void follow_full_pauses(const PauseEnd& pause, Evidence& evidence);
    void follow_freed(const PauseEnd& pause);
    void follow_live_data(const CycleEnd& cycle);
    void follow_goal(const CycleEnd& cycle, Evidence& evidence);
    void add_wait(const auto& event);
    void weigh_waits(std::optional<double> running, Ns now);
    void add_collection(const auto& event);

    std::unique_ptr<Runtime> runtime_;
    Stretches stretches_;
    Memory memory_;
    StoppedTime stopped_;
    ThreadAllocations allocated_;
    std::map<std::string, std::string> unavailable_;  // the reason, by hook or detail

    std::vector<Wait> waits_;  // for threads to stop, since the last sample of CPU time
    bool knows_waits_ = false;
    CpuSpan cpu_;
    Ns paused_since_sample_{};
    std::optional<Ns> throttled_;
    std::optional<std::int64_t> heap_used_;
    std::optional<std::int64_t> old_bytes_;  // after the last pause that told
    std::optional<std::int64_t> collected_cycle_;
    Ordinary last_pause_;
    std::optional<std::int64_t> futile_cycle_;
    std::optional<Trigger> first_trigger_;        // of the last collection that may be the first of one explicit call
    std::optional<std::int64_t> repeated_cycle_;  // the second of such a call
    std::optional<Ns> held_off_until_;            // when the last wait for a critical section ended
    Ns stalled_since_cycle_{};
    std::int64_t fruitless_fulls_ = 0;      // in a row
    std::int64_t freed_since_reading_ = 0;  // objects, since resident memory was last read
    bool from_log_ = false;
    bool was_traced_ = false;  // live, so that its events end when it does, as a log need not
    bool knows_card_time_ = false;
    bool has_generations_ = false;
    bool heap_is_full_ = false;   // as the last global cycle left it
    bool has_goals_ = false;      // they tell whether the heap is full
    bool after_failure_ = false;  // the last pause was an evacuation that failed
};

/// An event that bears on a verdict. A plugin that takes them all gives the doctor's verdict.
template <class E>
concept Examined = requires(Examination& examination, const E& event) {
    examination.add(event);
};

}  // namespace diagnosis
