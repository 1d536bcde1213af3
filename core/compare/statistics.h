// Whether a cost differs between two sets of runs. docs/compare.md gives the method and its reasons.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace gctap::compare {

enum class Verdict { better, worse, same, unclear };

std::string_view name_of(Verdict verdict);

/// Bounds on after ÷ before.
struct RatioInterval {
    double low = 0;
    double high = 0;
};

double mean(std::span<const double> values);

/// Student's two-sample interval on the logarithms of values above 0, with pooled variance. The true ratio of geometric
/// means lies beyond each bound with the chance `risk`. Absent with fewer than four runs in all.
std::optional<RatioInterval> ratio_interval(std::span<const double> before, std::span<const double> after, double risk);

/// What it takes to call a change in a cost better or worse.
struct Threshold {
    double difference = 0;        ///< the least change that matters, in the cost's unit; above 0
    double ratio = 1.2;           ///< and as a ratio
    double unrepeated_ratio = 2;  ///< the least ratio that is believed when there is no interval
    double risk = 0.025;          ///< the chance of calling an unchanged cost worse
};

/// Whether the values are so small that no change in them can matter.
bool is_negligible(std::span<const double> before, std::span<const double> after, const Threshold& threshold);

struct Judgement {
    Verdict verdict = Verdict::unclear;
    std::optional<RatioInterval> interval;
};

/// Less is better. Each side has at least one value.
Judgement judge(std::span<const double> before, std::span<const double> after, const Threshold& threshold);

}  // namespace gctap::compare
