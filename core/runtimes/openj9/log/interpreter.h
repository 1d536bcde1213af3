// What OpenJ9's stanzas mean, for a live JVM and a file alike.
#pragma once

#include <algorithm>
#include <utility>

#include "events/demand.h"
#include "events/sink.h"
#include "runtimes/openj9/log/consumers.h"
#include "runtimes/openj9/log/pause.h"

namespace gctap::openj9 {

bool is_classic_pause(const Element& stanza);
bool begins_pause(const Element& stanza);
/// A number that grows through a run.
Count serial_of(const Element& stanza);

struct Cycle {
    std::int64_t id = 0;  ///< in the log
    std::string type;
    std::int64_t number = 0;  ///< in events
    std::string cause;
    Trigger trigger = Trigger::unknown;
    Count requester_tid;
    std::string requester;
    bool concurrent = false;
    bool mixed = false;
    std::optional<Ns> began;  ///< absent until its start is published
    bool ending = false;
    Count heap_before;
    std::optional<Heap> heap_after;

    Scope scope() const;
    const char* kind() const;

    template <Event E>
    E event(Ns time) const {
        E made = E(time).cycle(number).scope(scope()).kind(kind()).cause(cause).trigger(trigger);
        return made.concurrent(concurrent).requester_tid(requester_tid).requester(requester);
    }
    template <Event E>
    E moment(Ns time, Moment at) const {
        return E(time).cycle(number).at(at).scope(scope()).kind(kind());
    }
};

class Interpreter {
public:
    /// Where the stanzas come from, and what it knows beyond them.
    class Source {
    public:
        /// Absent if the stanza does not tell.
        virtual std::optional<Ns> time_of(const Element& stanza) = 0;
        /// When the stanza that ends a pause came, if that is known exactly.
        virtual std::optional<Ns> exact_time() const { return std::nullopt; }
        virtual void fault(std::string_view /*text*/) {}

        /// It may add to a pause that is about to be published, and has begun at this time.
        virtual void complete(Pause& /*pause*/, Ns /*began*/) {}
        /// These may add to the event, and must publish it.
        virtual void publish(CycleStart& start, const Cycle& cycle) = 0;
        virtual void publish(CycleEnd& end, const Cycle& cycle) = 0;

    protected:
        ~Source() = default;
    };

    /// What the source has a better route to is left out.
    struct Options {
        bool is_metronome = false;
        Count heap_bytes;  ///< Metronome's stanzas do not tell it
        bool from_the_start = false;
        bool gives_threads = true;
        bool gives_failures = true;
        Count region_bytes;  ///< given this, it publishes where Balanced's regions lie
    };

    Interpreter(Source& source, Sink& sink) : source_(source), sink_(sink) {}

    void take(const Element& stanza);

    /// For a pause that has no stanzas of its own, as Metronome's quanta have not.
    void begin_unlogged_pause(Ns time, Heap heap);
    void end_unlogged_pause(Ns time, Heap heap);

    /// Returns whether a pause was open. Nothing of it is published.
    bool drop_pause() { return std::exchange(pause_, std::nullopt).has_value(); }
    void end();

    /// When the pause began that is still open.
    std::optional<Ns> pause_began() const { return pause_ ? std::optional(pause_began_) : std::nullopt; }
    /// The number of the cycle whose collection began last.
    Count current_cycle() const;
    /// The latest time that it knows of.
    Ns now() const { return now_; }
    void advance_to(Ns time) { now_ = std::max(now_, time); }
    std::int64_t pauses() const { return pauses_; }
    std::int64_t cycles_ended() const { return cycles_ended_; }
    /// The hooks and details that the log has turned out to hold.
    const Demand& seen() const { return seen_; }

    Options options;

private:
    void begin_pause(const Element& stanza);
    void begin_collection(const Element& start);
    void take_metronome(const Element& stanza);
    Cycle& cycle(Count id, const std::string& type);
    void fit_pause(Ns duration, Ns ended);
    void end_pause(Pause pause, Count serial);
    Cycle& owner_of(Pause& pause);
    void note_call(Pause& pause, Ns began, Ns ended);
    void begin_cycle(Cycle& open, const Pause& pause, Ns time);
    void end_cycle(const Cycle& open, Outcome outcome, const Heap& heap);
    void publish_pause(const Pause& pause, const Cycle& owner);
    void publish_details(const Pause& pause, const Cycle& owner, Ns ended);
    void publish_placement(AllocContexts event);
    void publish_critical_wait(const Pause& pause);
    void publish_failure(const Element& stanza);

    Source& source_;
    Sink& sink_;
    Ns now_{};
    std::optional<Pause> pause_;
    Ns pause_began_{};
    Count context_;  ///< the cycle of the last collection
    std::vector<Cycle> cycles_;
    std::int64_t last_id_ = 0;
    std::int64_t unlogged_cycles_ = 0;  ///< their numbers are among those of the log's cycles, which move up
    std::string kickoff_;
    Count promoted_between_pauses_;
    bool reclaims_old_ = false;        ///< Balanced's partial collections have a global mark to go by
    std::optional<Ns> call_ended_;     ///< the first collection of a call, until its second has come
    std::optional<Element> critical_;  ///< the warning that a JNI critical section has held the next pause off
    Pause summed_up_;                  ///< what Metronome has said of its cycle, where the quanta are not seen
    std::optional<Ns> summed_up_from_;
    Consumers consumers_;
    Ns threads_at_{};
    Heap last_placed_;
    std::int64_t pauses_ = 0;
    std::int64_t cycles_ended_ = 0;
    Demand seen_;
};

}  // namespace gctap::openj9
