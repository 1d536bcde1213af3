#pragma once

#include "events/sink.h"
#include "samplers/memory_account.h"
#include "samplers/memory_limits.h"
#include "system/clock.h"

namespace gctap {

/// Makes resident_memory events.
class ResidentSampler {
public:
    /// Its readings are `slowdown` times further apart than usual.
    ResidentSampler(const Process& process, const MemoryLimits& limits, MemoryAccount::Describe describe,
                    int slowdown = 1);

    /// Tell it of the runtime's events, from which it takes the sizes of the heap, of classes and of buffers.
    void note(const gctap_event& event);

    /// Call often. It publishes an event when one is due, with its parts if they are wanted and can be afforded.
    void sample(Sink& sink, bool wants_parts, bool is_paused);

    /// Whether the process grows so fast that it should be looked at again soon, lest its peak be missed.
    bool is_rising() const { return is_rising_; }

    /// Publishes the last reading, or a new one if the process runs on.
    void finish(Sink& sink, Ns time, bool wants_parts);

private:
    /// Keeps a piece of work to one part in `parts` of the time, beyond a first 50 ms. A slowdown divides both.
    class Allowance {
    public:
        Allowance(int parts, int slowdown) : parts_(parts * slowdown), credit_(50ms * parts) {}
        void spend(const std::function<void()>& work);

    private:
        int parts_;
        Ns credit_;
        Ns repaid_at_{};
    };

    void read_parts();
    void find_pool();
    void publish(Sink& sink, Ns time, Moment at, bool with_parts) const;

    const Process& process_;
    const MemoryLimits& limits_;
    MemoryAccount::Describe describe_;
    int slowdown_;
    MemoryAccount account_{process_};
    /// Both take a lock that the program needs, so together they stay under a thousandth of the time.
    Allowance readings_{3000, slowdown_};
    Allowance walks_{2000, slowdown_};
    /// For readings at each new height, whose number grows only with the logarithm of the process's size.
    Allowance readings_of_growth_{25, slowdown_};
    std::int64_t most_read_ = 0;
    Ns began_;
    Ns next_event_;
    Ns next_look_{};
    bool is_rising_ = false;

    std::optional<ResidentTotals> totals_;
    std::optional<CgroupMemory> cgroup_;
    std::optional<MemoryAccount::Reading> reading_;
    std::optional<std::int64_t> proportional_bytes_;
    std::map<std::string, std::string> thread_pools_;  ///< by tid
    std::string pool_;
    std::int64_t pool_threads_ = 0;

    std::optional<std::int64_t> heap_used_, heap_committed_, metadata_, direct_;
};

}  // namespace gctap
