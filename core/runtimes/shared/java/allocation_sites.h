#pragma once

#include <map>
#include <memory>
#include <random>
#include <span>
#include <unordered_map>

#include "events/sink.h"
#include "runtimes/shared/java/stack_record.h"

namespace gctap::jvmti {

/// Turns the probe's samples and sweeps into allocation_sample and survivors events, at a bounded rate and in bounded
/// memory.
class AllocationSites {
public:
    explicit AllocationSites(Sink& sink) : sink_(sink) {}

    /// These return false if the record is malformed.
    bool add_sample(const StackRecord& sample);
    bool add_sweep(Ns time, std::span<const LiveObject> objects);
    bool add_sweep_record(std::string_view bytes);

    /// Tell it of every cycle that completes, so that it knows which objects have survived one.
    void cycle_ended(Interval span, Scope scope, bool concurrent);
    /// The concurrent cycle that begins at this time marks the heap as the cycle before it left it.
    void marks_from_last_cycle(Ns start);

    std::uint64_t cycles_ended() const { return cycles_ended_; }

    /// Publishes what is due. All cycles that ended by `time` have been told.
    void publish_until(Ns time, bool at_exit);

private:
    /// The class's signature, a zero, and the frames.
    using Site = std::shared_ptr<const std::string>;

    struct Amount {
        double bytes = 0;
        double objects = 0;
        std::int64_t largest = 0;
        double variance = 0;  ///< of the bytes, for survivors
    };
    struct Source {
        Site site;
        std::int64_t tid;
        std::string thread;
        bool large;
        auto operator<=>(const Source&) const = default;
    };
    struct Tracked {
        Site site;
        Ns time{};
        std::int64_t bytes = 0;
        bool needs_marking = false;
        std::int64_t weight = 0;
    };
    /// When the latest completed collection began, and the latest completed marking of the whole heap.
    struct Began {
        Ns any{};
        Ns marking{};
    };

    Site intern(const StackRecord& sample);
    void thin_samples(std::size_t most);
    void publish_samples(Ns time);
    void publish_survivors();

    Sink& sink_;
    std::unordered_map<std::string_view, Site> sites_;
    std::map<Source, Amount> samples_;  ///< since they were last published
    std::int64_t skipped_ = 0;
    Ns published_at_{};
    std::minstd_rand random_;
    std::vector<Tracked> slots_;
    std::optional<Ns> sweep_time_;  ///< of the sweep that waits to be published
    std::vector<Tracked> swept_;
    std::map<Ns, Began> collections_;  ///< as it stood after each of the latest cycles, by its end
    std::optional<Ns> marking_began_;
    std::uint64_t cycles_ended_ = 0;
};

}  // namespace gctap::jvmti
