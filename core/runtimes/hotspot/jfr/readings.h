#pragma once

#include "events/sink.h"
#include "runtimes/hotspot/jfr/timed_events.h"

namespace gctap::hotspot::jfr {

inline constexpr std::string_view resident_size = "jdk.ResidentSetSize";
inline constexpr std::string_view process_load = "jdk.CPULoad";
inline constexpr std::string_view pause_cpu = "jdk.GCCPUTime";

/// What the JVM reads again and again: memory outside the heap, resident memory and CPU time.
class Readings {
public:
    Readings(Sink& sink, std::optional<std::int64_t> metadata_limit) : sink_(sink), metadata_limit_(metadata_limit) {}

    void read_memory_use(const TimedEvents& events);
    void read_resident_memory(const TimedEvents& events);
    /// Only for a collector that does all its work in pauses, since no event has the CPU time of GC threads.
    void read_cpu(const TimedEvents& events);
    void finish(Ns time);

private:
    Sink& sink_;
    std::optional<std::int64_t> metadata_limit_;
    std::optional<ResidentMemory> last_resident_;
    std::optional<Ns> last_load_;
    Ns process_cpu_{};
    Ns gc_cpu_{};
    Ns mutator_cpu_{};
    std::optional<Ns> throttled_;
};

}  // namespace gctap::hotspot::jfr
