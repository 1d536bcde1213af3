#pragma once

#include "events/sink.h"
#include "runtimes/hotspot/log/collection.h"

namespace gctap::hotspot {

Trigger trigger_of(std::string_view cause);

/// Turns cycles, pauses and safepoints into events, which can be out of time order by as much as a pause is long.
class Publisher {
public:
    explicit Publisher(Sink& sink) : sink_(sink) {}
    virtual ~Publisher() = default;

    /// These two are for cycles that are more than one pause.
    virtual void cycle_started(Cycle& cycle);
    virtual void cycle_ended(Cycle& cycle);
    virtual void pause(Pause& pause);
    /// Comes for every safepoint, after the pauses that it held, if it `held_pauses`.
    virtual void safepoint(Safepoint& safepoint, bool held_pauses);
    /// An override may publish a copy with more in it, such as the thread's stack.
    virtual void stall(const Stall& stall) { sink_.publish(stall); }
    virtual void memory_use(const MemoryUse& use) { sink_.publish(use); }
    virtual void out_of_memory(const OutOfMemory& failure) { sink_.publish(failure); }
    /// Comes after the pauses that it describes have been read, and before their cycle ends.
    virtual void z_table(const ZTable& /*table*/) {}

protected:
    /// Publishes all of a pause but the end of its cycle, which end_cycle_of() does if the pause is the whole cycle.
    void publish_work(Pause& pause);
    void end_cycle_of(Pause& pause);

    /// Called just inside a cycle's start and end, for the events that belong there.
    virtual void at_moment(const Cycle& /*cycle*/, Moment /*at*/, Ns /*time*/) {}

    Sink& sink_;
};

template <Event E>
E at_moment_of(const Cycle& cycle, Moment at, Ns time, E event = E()) {
    event.raw.event.time_ns = time.count();
    return event.cycle(cycle.id).at(at).scope(cycle.scope).kind(cycle.kind);
}

}  // namespace gctap::hotspot
