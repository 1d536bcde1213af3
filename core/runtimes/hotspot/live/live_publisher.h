#pragma once

#include <deque>
#include <set>

#include "events/demand.h"
#include "runtimes/hotspot/live/missing_lines.h"
#include "runtimes/hotspot/live/thread_table.h"
#include "runtimes/hotspot/log/publisher.h"
#include "runtimes/shared/java/allocation_sites.h"
#include "runtimes/shared/java/thread_stacks.h"

namespace gctap::hotspot {

/// What the probe read at the start or the finish of a pause.
struct Snapshot {
    Edge edge;
    std::string regions;  ///< the record, if there was one
    std::vector<ThreadBytes> allocation;
};

/// Joins each pause of the log to what the probe read at its start and finish, and publishes the pauses that the log
/// missed from the probe's readings alone.
class LivePublisher : public Publisher {
public:
    LivePublisher(Sink& sink, const Demand& demand, ThreadTable& threads, pid_t pid, const VmFacts& vm);

    void add(Snapshot snapshot);
    void add(const StopWaitFacts& waits);
    AllocationSites& sites() { return sites_; }
    ThreadStacks& stacks() { return stacks_; }

    /// Stops waiting for the log's lines of the pauses that ended by `time`, and publishes those pauses.
    void publish_unlogged_until(Ns time);

    /// The start of the earliest pause that the probe has seen and that has not been published.
    std::optional<Ns> earliest_pending() const;

    bool in_pause() const { return !jvmti_pauses_.empty() && !jvmti_pauses_.back().finish; }

    /// `regions` is the record sent at exit, if one was.
    void publish_exit(Ns time, const std::string& regions);

    void cycle_started(Cycle& cycle) override;
    void cycle_ended(Cycle& cycle) override;
    void stall(const Stall& stall) override;
    /// The probe reports these itself, with more than the log has.
    void out_of_memory(const OutOfMemory& /*failure*/) override {}
    void pause(Pause& pause) override;
    void safepoint(Safepoint& safepoint, bool held_pauses) override;

private:
    /// One pause as JVMTI reports it. On Serial and Parallel it can hold a young and a full pause of the log.
    struct JvmtiPause {
        Snapshot start;
        std::optional<Snapshot> finish;
        bool published = false;

        Ns from() const { return Ns(start.edge.time); }
        Ns to() const { return finish ? Ns(finish->edge.time) : Ns::max(); }
    };

    void at_moment(const Cycle& cycle, Moment at, Ns time) override;
    void add_start(Pause& pause, Snapshot& start);
    void add_finish(Pause& pause, const JvmtiPause& seen);
    void publish(Pause& pause, JvmtiPause* seen, bool is_last);
    void publish_unlogged(JvmtiPause& seen);
    void drop_front();
    std::string name_of_any(std::int64_t tid) const;
    void add_last_thread(Stopping& stopping, Interval stop) const;
    void add_requester(Cycle& cycle, Ns time) const;
    void add_waits(Pause& pause);
    Stack request_stack(std::optional<std::int64_t> tid, Interval stop) const;

    const Demand& demand_;
    ThreadTable& threads_;
    pid_t pid_;
    VmFacts vm_;
    AllocationSites sites_;
    ThreadStacks stacks_;
    std::optional<MissingLines> missing_lines_;
    std::deque<StopWaitFacts> waits_;
    std::deque<JvmtiPause> jvmti_pauses_;
    std::string regions_;  ///< the record of the heap as the last published event left it; empty if it was not read
    std::set<std::int64_t> awaiting_start_;  ///< concurrent cycles whose first pause is still to come
    std::optional<std::int64_t> allocated_;  ///< at the pause before
    Edge last_start_;
    Edge last_finish_;
    Ns unlogged_until_ = Ns::min();
    Ns logged_until_ = Ns::min();  ///< the end of the last safepoint that the log has shown
    std::int64_t next_unlogged_id_ = 0;
};

}  // namespace gctap::hotspot
