#pragma once

#include <list>
#include <map>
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

    /// What is wanted of this process; without one, of every process.
    const Demand& demand(std::optional<std::int64_t> pid = {}) const { return wanted_of(pid).demand; }

    /// Whether any tracer, present or past, has failed the run.
    bool failed_run() const;

    /// Changes when a tracer of this process joins or leaves, or that demand changes.
    std::int64_t generation(std::optional<std::int64_t> pid = {}) const { return wanted_of(pid).generation; }

private:
    friend class Channel;
    friend class Tracer;

    struct Wanted {
        Demand demand;
        std::int64_t generation = 0;
    };

    const Wanted& wanted_of(std::optional<std::int64_t> pid) const {
        const auto found = pid ? of_one_.find(*pid) : of_one_.end();
        return found != of_one_.end() ? found->second : of_all_;
    }
    void attend();
    Demand sum_demand(std::optional<std::int64_t> pid) const;
    /// Begins a generation for this process, or for all.
    void renew_demand(std::optional<std::int64_t> pid);

    std::vector<std::unique_ptr<Tracer>> tracers_;
    std::list<Channel> channels_;
    Wanted of_all_;
    std::map<std::int64_t, Wanted> of_one_;  ///< by pid, for the processes that have tracers of their own
    std::int64_t generations_ = 0;
    bool attention_ = false;
    bool failed_run_ = false;
};

}  // namespace gctap
