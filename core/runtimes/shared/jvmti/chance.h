#pragma once

#include <atomic>
#include <cstdint>

namespace gctap::jvmti {

/// Random numbers for any thread, by SplitMix64.
class Chance {
public:
    /// With the same numbers, every run of a program would err in the same way, and the runs would seem to agree.
    void seed(std::int64_t time) { state_ = static_cast<std::uint64_t>(time); }

    /// At least 0, and less than 1.
    double draw() {
        constexpr std::uint64_t step = 0x9e3779b97f4a7c15;
        std::uint64_t bits = state_.fetch_add(step, std::memory_order_relaxed) + step;
        bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27U) * 0x94d049bb133111eb;
        return static_cast<double>((bits ^ bits >> 31U) >> 11U) * 0x1p-53;
    }

    /// Raises a weight that is under `least` to that, or drops the sample, so that its expected weight stays the same.
    bool keeps(double& weight, double least) {
        if (weight >= least) return true;
        const bool kept = draw() * least < weight;
        weight = least;
        return kept;
    }

private:
    std::atomic<std::uint64_t> state_ = 0;
};

}  // namespace gctap::jvmti
