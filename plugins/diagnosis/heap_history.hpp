// What a process allocated, what survived, and what its collections cost, over its whole run and in bounded memory.
#pragma once

#include "analysis/cpu_periods.hpp"
#include "analysis/gauge.hpp"
#include "analysis/thinned.hpp"
#include "lost_time.hpp"

namespace diagnosis {

/// Collections of one kind.
struct Collections {
    double count = 0;
    Ns stopped{};
    Ns concurrent{};  // the length of their concurrent cycles

    void add(const Collections& more) {
        *this = {count + more.count, stopped + more.stopped, concurrent + more.concurrent};
    }
};

class HeapHistory {
public:
    /// The time up to the end of one collection, or of several once the run is long. Sizes are in bytes.
    struct Period {
        Ns time;
        double allocated = 0;
        double promoted = 0;
        double stayed = 0;  // by which young collections left the heap fuller than the ones before them
        double copied = 0;
        Collections local;
        Collections global;  // that a full heap brought about, and no call, tool or other memory
        std::int64_t least_used = 0;
        std::int64_t most_used = 0;  // after a collection, as is the one before
        std::int64_t size = 0;       // of the heap, or its goal; 0 if it is unknown
        std::optional<std::int64_t> live;

        void absorb(const Period& later);
    };

    void add(const PauseStart& pause) { accumulate(counted_, pause.allocated_bytes()); }
    void add(const AllocationSample& sample) {
        largest_object_ = std::max(largest_object_, sample.object_bytes().value_or(0));
    }

    /// `stopped` is what the pause adds to the stopped time. It depends on the heap's size only if it `is_for_room`.
    void add(const PauseEnd& pause, Ns stopped, bool is_for_room);
    void add(const CycleEnd& cycle, bool is_for_room);

    /// The heap after a collection. `before` is absent if the runtime does not give it.
    void add_collection(Ns time, std::optional<std::int64_t> before, std::int64_t after, Scope scope);

    /// A global cycle has shown how much is alive. That `is_exact` unless the program made garbage meanwhile.
    void confirm(std::int64_t live, bool is_exact);

    /// With the time since the last collection, which must have given the heap's use.
    std::vector<Period> periods() const;

    /// Of every global cycle, whatever it was for, with the sum of the heap's use after each.
    const Collections& all_global() const { return all_global_; }
    double used_after_global() const { return used_after_global_; }

    /// The most that one young collection copied; absent if the runtime does not give its spaces.
    std::optional<std::int64_t> most_copied() const { return most_copied_; }
    std::optional<std::int64_t> most_exactly_alive() const { return most_exactly_alive_; }
    std::int64_t largest_object() const { return largest_object_; }
    std::int64_t confirmations() const { return confirmations_; }
    bool knows_pause_cpu() const { return knows_pause_cpu_; }
    Ns pause_cpu() const { return pause_cpu_; }

private:
    Thinned<Period> periods_{256};
    std::optional<Period> last_;  // it stays open for what its cycle tells after its last pause
    Period next_{};
    std::optional<std::int64_t> counted_;  // by the runtime, since the last collection
    std::optional<std::int64_t> used_;
    std::int64_t size_ = 0;
    Collections all_global_;
    double used_after_global_ = 0;
    std::optional<std::int64_t> most_copied_;
    std::optional<std::int64_t> most_exactly_alive_;
    std::int64_t largest_object_ = 0;
    std::int64_t confirmations_ = 0;
    bool knows_pause_cpu_ = true;
    Ns pause_cpu_{};
};

}  // namespace diagnosis
