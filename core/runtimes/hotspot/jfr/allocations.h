#pragma once

#include <functional>
#include <map>
#include <set>

#include "events/sink.h"
#include "runtimes/hotspot/jfr/names.h"
#include "runtimes/hotspot/jfr/timed_events.h"

namespace gctap::hotspot::jfr {

/// The events from which allocation is sampled: one with a weight from JDK 16, and before it one for each buffer.
inline constexpr std::string_view weighted_sample = "jdk.ObjectAllocationSample";
inline constexpr std::string_view new_buffer = "jdk.ObjectAllocationInNewTLAB";
inline constexpr std::string_view outside_buffer = "jdk.ObjectAllocationOutsideTLAB";

/// Turns a recording's samples of allocation into allocation_sample events, and into each thread's bytes.
class Allocations {
public:
    /// Takes events in time order.
    using Publish = std::function<void(gctap_event& event)>;

    struct Options {
        bool wants_samples = false;
        std::optional<std::int64_t> least_large_bytes;
    };

    Allocations(Publish publish, Options options) : publish_(std::move(publish)), options_(options) {}

    void read(const TimedEvents& events, Stacks& stacks);
    void finish(Ns time);

private:
    enum class Kind : std::uint8_t { weighted, in_buffer, outside, total, end };

    struct Event {
        Ns time;
        Value value;
        Kind kind;
    };

    struct Allocator {
        std::int64_t bytes() const { return std::max(sampled, counted); }

        ThreadName thread;
        std::int64_t before = 0;  ///< what it had allocated when the recording began
        std::int64_t sampled = 0;
        std::int64_t counted = 0;  ///< by the JVM, at the edges of chunks
        std::int64_t listed = 0;
        std::int64_t listed_in = 0;  ///< the number of that listing
        std::int64_t seen_in = 0;    ///< the number of a chunk
        bool is_carrier = false;     ///< of virtual threads, whose samples count its bytes
        bool has_sample = false;
        bool has_ended = false;
    };

    struct Source {
        std::uint64_t stack;
        std::uint64_t object_class;
        std::uint64_t thread;
        bool large;
        auto operator<=>(const Source&) const = default;
    };

    struct Amount {
        Value example;
        std::int64_t bytes = 0;
        std::optional<double> objects;
        std::optional<std::int64_t> largest;
    };

    std::vector<Event> gather(const TimedEvents& events) const;
    void take_baseline(const std::vector<Event>& events);
    Allocator& allocator_of(const Value& event, std::string_view field);
    std::int64_t weight_within_recording(Allocator& allocator, std::int64_t weight);
    void add_sample(const Event& event);
    void publish_samples(Ns time, Stacks& stacks);
    void list_threads(Ns time, Moment at);

    Publish publish_;
    Options options_;
    std::map<std::uint64_t, Allocator> allocators_;  ///< by the JVM's key, which is the same in all chunks
    std::multiset<std::int64_t> carriers_before_;
    bool has_baseline_ = false;
    std::map<Source, Amount> samples_;  ///< since they were last published
    std::int64_t chunks_ = 0;
    std::int64_t listings_ = 0;
    Ns next_samples_{};
    Ns next_listing_{};
};

}  // namespace gctap::hotspot::jfr
