#pragma once

#include <list>
#include <memory>

#include "bus/channel.h"

namespace gctap {

/// Joins traced processes to tracers. Either can come and go at any time, but not from within a listener.
class Bus {
public:
    Bus() = default;
    Bus(const Bus&) = delete;

    /// It gets process_start for each open process, and from then on whole cycles only.
    Tracer& add(std::unique_ptr<Tracer> tracer);

    /// It gets process_end for each open process, and finishes.
    std::unique_ptr<Tracer> remove(Tracer& tracer);

    /// Delivers process_start. The channel lives until close().
    Channel& open(const ProcessStart& process);
    void close(Channel& channel, const ProcessEnd& end);

    /// Tells the bus that all of a process's events up to this time are out, so that a tracer can join there.
    static void advance(Channel& channel, Ns time) { channel.now_ = std::max(channel.now_, time); }

    void flush();

    /// Removes every tracer, and returns them for their accounts.
    std::vector<std::unique_ptr<Tracer>> finish();

    const Demand& demand() const { return demand_; }

    /// Whether any tracer, present or past, has failed the run.
    bool failed_run() const;

    /// Grows when a tracer joins or leaves, or the demand changes.
    std::int64_t generation() const { return generation_; }

private:
    friend class Channel;
    friend class Tracer;
    void attend();
    void sum_demand();

    std::vector<std::unique_ptr<Tracer>> tracers_;
    std::list<Channel> channels_;
    Demand demand_;
    std::int64_t generation_ = 0;
    bool attention_ = false;
    bool failed_run_ = false;
};

}  // namespace gctap
