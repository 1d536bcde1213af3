#pragma once

#include <deque>
#include <set>

#include "events/demand.h"
#include "runtimes/hotspot/story.h"
#include "runtimes/hotspot/thread_book.h"

namespace gctap::hotspot {

/// What the probe read at one edge of a pause.
struct Sighting {
    Edge edge;
    std::string regions;  ///< the record, if there was one
    std::vector<ThreadBytes> allocation;
};

/// Joins the story that the log tells to what the probe saw, and tells the story of the pauses that the log missed.
class LiveNarrator : public Narrator {
public:
    LiveNarrator(Sink& sink, const Demand& demand, ThreadBook& threads, pid_t pid, const VmFacts& vm)
        : Narrator(sink), demand_(demand), threads_(threads), pid_(pid), vm_(vm) {}

    void saw(Sighting sighting);

    /// Tells of the pauses that ended by `time`, which the log has not and now will not.
    void give_up_on_log(Ns time);

    /// The start of the earliest pause that the probe has seen and that has not been told.
    std::optional<Ns> earliest_untold() const;

    /// `regions` is the record sent at exit, if one was.
    void tell_exit(Ns time, const std::string& regions);

    void cycle_started(Cycle& cycle) override;
    void pause(Pause& pause) override;
    void safepoint(Safepoint& safepoint, bool held_pauses) override;

private:
    /// One pause as JVMTI reports it. On Serial and Parallel it can hold a young and a full pause of the log.
    struct Bracket {
        Sighting start;
        std::optional<Sighting> finish;
        bool told = false;

        Ns from() const { return Ns(start.edge.time); }
        Ns to() const { return finish ? Ns(finish->edge.time) : Ns::max(); }
    };

    void at_moment(const Cycle& cycle, Moment at, Ns time) override;
    void add_start(Pause& pause, Sighting& start);
    void add_finish(Pause& pause, const Bracket& bracket);
    void tell(Pause& pause, Bracket* bracket, bool is_last);
    void tell_unlogged(Bracket& bracket);
    void drop_front();
    void name(Stopping& stopping) const;

    const Demand& demand_;
    ThreadBook& threads_;
    pid_t pid_;
    VmFacts vm_;
    std::deque<Bracket> brackets_;
    std::string regions_;                         ///< the latest that has been told
    const std::string* regions_after_ = nullptr;  ///< while a pause is being told
    std::set<std::int64_t> awaiting_start_;       ///< concurrent cycles whose first pause is still to come
    std::optional<std::int64_t> allocated_;       ///< at the pause before
    Edge last_start_;
    Edge last_finish_;
    Ns unlogged_until_ = Ns::min();
    std::int64_t next_unlogged_id_ = 0;
};

}  // namespace gctap::hotspot
