#pragma once

#include "bus/bus.h"
#include "events/timeline.h"
#include "live/effort.h"
#include "samplers/cpu_sampler.h"
#include "samplers/memory_limits.h"
#include "samplers/numa_sampler.h"
#include "samplers/resident_sampler.h"
#include "samplers/service.h"

namespace gctap {

/// Takes a live process's events as they come, adds what gctap sees from outside, and feeds the bus in time order.
class Feed : public Sink {
public:
    /// The feed of another traced process; null if there is none.
    using Lookup = std::function<const Feed*(pid_t)>;

    Feed(Bus& bus, const Process& process, std::int64_t id, const Effort& effort, Tasks::IsGcThread is_gc_thread,
         MemoryAccount::Describe describe_memory, Lookup feed_of);

    void take(const gctap_event& event) override;

    /// Takes the readings that the events since the last call will need.
    void sample();
    /// The periodic timer has reached `time`.
    void tick(Ns time);
    Ns next_tick(Ns after) const;

    /// Hands on the events up to `time`.
    void release(Ns time);
    void end(const ProcessEnd& end);

    const std::string& command() const { return command_; }
    /// If the process was gone before we first looked, the time of its last event is all that we know of its end.
    std::optional<Ns> ended_unseen() const { return began_ ? std::nullopt : latest_; }
    bool started() const { return channel_ != nullptr; }
    /// Whether events wait, a cycle is under way, or the process grows fast.
    bool busy() const { return !timeline_.empty() || !open_cycles_.empty() || resident_.is_rising(); }
    std::size_t waiting_bytes() const { return timeline_.bytes(); }
    std::int64_t cpu_samples() const { return cpu_.readings(); }
    std::int64_t placement_samples() const { return numa_ ? numa_->samples() : 0; }

private:
    void start(const ProcessStart& given);
    void take_reading(const CpuSample& reading);
    void note_gc_threads(const Threads& listed);
    void derive(const HeapRegions& heap);
    void deliver(gctap_event& event);
    void publish_now(gctap_event& event);
    template <class Cycle>
    void sample_cpu_at(const Cycle& cycle, Moment at);
    void sample_cpu_at(Moment at);
    const Demand& wanted() const { return bus_.demand(process_.pid()); }
    bool samples_cpu() const { return gives_cpu_ && wanted().wants<CpuSample>(); }
    void read_cpu_and_limits();
    NumaSampler& numa();

    Bus& bus_;
    const Process& process_;
    std::int64_t id_;
    /// Events pile up this far only if they are dated in the future, or a few bytes in the ring stand for many regions.
    std::size_t most_held_bytes_;
    Lookup feed_of_;
    std::optional<Ns> began_;   ///< by the kernel, unless the process was gone when we first looked
    Ns origin_;                 ///< of the times that plugins see
    std::optional<Ns> latest_;  ///< of the events taken
    std::string command_;
    Service service_;
    Tasks tasks_;
    CpuLimits limits_;
    MemoryLimits memory_;
    // As they were when we first looked.
    std::optional<double> processors_ = limits_.processors();
    std::optional<std::int64_t> memory_limit_ = memory_.bytes();
    OomWatch oom_;
    CpuSampler cpu_;
    ResidentSampler resident_;
    std::optional<NumaSampler> numa_;
    Timeline timeline_;
    Channel* channel_ = nullptr;
    CycleSet open_cycles_;
    std::optional<Ns> paused_since_;  ///< as of the last event delivered
    bool gives_cpu_ = false;
    bool gives_contexts_ = false;
    bool gives_nodes_ = false;  ///< the source has published a numa_placement of its own
    bool wants_reading_ = false;
    bool has_last_reading_ = false;  ///< from the source, as it exits
    std::int64_t turned_away_ = 0;
    std::int64_t generation_ = 0;  ///< the bus's, when it last got a CPU baseline
    Ns now_{};
};

}  // namespace gctap
