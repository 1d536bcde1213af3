#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

namespace gctap::jvmti {

/// Keeps the time spent on the stacks of samples within a budget, by saying how many bytes each must stand for.
class StackPace {
public:
    /// The fewest bytes that a stack ever stands for.
    static constexpr int finest_bytes = 256 << 10;

    /// These two are for one thread at a time. The second is called several times a second.
    void start(std::int64_t now) {
        adjusted_at_ = now;
        allowance_ns_ = most_allowance_ns;
        least_weight_ = finest_bytes;
        progress_ = static_cast<std::uint32_t>(static_cast<std::uint64_t>(now) * 0x9e3779b97f4a7c15 >> 32U);
    }

    void adjust(std::int64_t now) {
        const std::int64_t earned = (now - std::exchange(adjusted_at_, now)) / time_per_cost + 1;
        const std::int64_t spent = spent_ns_.exchange(0);
        allowance_ns_ = std::clamp(allowance_ns_ + earned - spent, -most_allowance_ns, most_allowance_ns);
        // The next period may spend what it earns and a fifth of the allowance, or less while there is a debt.
        const std::int64_t affordable = std::max(earned + allowance_ns_ / 5, earned / 2 + 1);
        const double excess = static_cast<double>(spent) / static_cast<double>(affordable);
        least_weight_ = std::max<double>(least_weight_ * std::clamp(excess, 0.5, 16.0), finest_bytes);
    }

    /// Raises a weight that is under the least to that, or passes over the sample. Samples are kept at even steps of
    /// their weights, which leaves far less error in the total than a draw for each would. The JVM has picked them at
    /// random.
    bool keeps(double& weight) {
        const double least = least_weight_;
        if (weight >= least) return true;
        const auto share = static_cast<std::uint32_t>(weight / least * 0x1p32);
        weight = least;
        return progress_.fetch_add(share, std::memory_order_relaxed) > UINT32_MAX - share;
    }

    void charge(int frames, std::int64_t took_ns) {
        spent_ns_ += frames <= few_frames ? shallow_stack_ns : std::min(took_ns, most_stack_ns);
    }

    double least_weight() const { return least_weight_; }

private:
    /// Stacks may take this share of one processor, beyond an allowance for bursts. The program loses about as much
    /// again, to what they have pushed out of its caches.
    static constexpr std::int64_t time_per_cost = 400;
    static constexpr std::int64_t most_allowance_ns = 20'000'000;
    /// A stack that seems to take longer has waited for a processor, or for a pause to end.
    static constexpr std::int64_t most_stack_ns = 300'000;
    /// A stack of a few frames is charged less than it takes: it is a small program's, whose short run needs its
    /// samples.
    static constexpr int few_frames = 6;
    static constexpr std::int64_t shallow_stack_ns = 1000;

    std::int64_t adjusted_at_ = 0;
    std::int64_t allowance_ns_ = 0;
    std::atomic<std::int64_t> spent_ns_ = 0;
    std::atomic<double> least_weight_ = 0;
    std::atomic<std::uint32_t> progress_ = 0;  ///< towards the next stack, from a random start
};

}  // namespace gctap::jvmti
