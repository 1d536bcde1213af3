#include "compare/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <vector>

namespace gctap::compare {
namespace {

/// A cost is called the same only if the runs rule out a change of this ratio.
constexpr double large_ratio = 1.5;

std::vector<double> logarithms(std::span<const double> values) {
    std::vector<double> all;
    for (const double value : values) all.push_back(std::log(value));
    return all;
}

double squared_deviations(std::span<const double> values) {
    const double centre = mean(values);
    double sum = 0;
    for (const double value : values) sum += (value - centre) * (value - centre);
    return sum;
}

std::vector<double> at_least(std::span<const double> values, double least) {
    std::vector<double> all;
    for (const double value : values) all.push_back(std::max(value, least));
    return all;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
    switch (verdict) {
        case Verdict::better: return "better";
        case Verdict::worse: return "worse";
        case Verdict::same: return "same";
        default: return "unclear";
    }
}

double mean(std::span<const double> values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::optional<RatioInterval> ratio_interval(std::span<const double> before, std::span<const double> after,
                                            double risk) {
    const auto n = static_cast<double>(before.size());
    const auto m = static_cast<double>(after.size());
    const double degrees_of_freedom = n + m - 2;
    if (degrees_of_freedom < 2) return std::nullopt;
    const std::vector<double> a = logarithms(before);
    const std::vector<double> b = logarithms(after);
    const double variance = (squared_deviations(a) + squared_deviations(b)) / degrees_of_freedom;
    const double t = quantile(boost::math::students_t(degrees_of_freedom), 1 - risk);
    const double margin = t * std::sqrt(variance * (1 / n + 1 / m));
    const double change = mean(b) - mean(a);
    return RatioInterval{std::exp(change - margin), std::exp(change + margin)};
}

bool is_negligible(std::span<const double> before, std::span<const double> after, const Threshold& threshold) {
    return std::max(std::ranges::max(before), std::ranges::max(after)) < threshold.difference;
}

Judgement judge(std::span<const double> before, std::span<const double> after, const Threshold& threshold) {
    // Zero has no logarithm, and the scatter of values near it says nothing about a change that matters.
    const double floor = threshold.difference / 4;
    const std::vector<double> a = at_least(before, floor);
    const std::vector<double> b = at_least(after, floor);
    const std::optional<RatioInterval> interval = ratio_interval(a, b, threshold.risk);
    const double ratio = mean(b) / mean(a);
    const double difference = std::abs(mean(after) - mean(before));
    const bool matters = difference >= threshold.difference && std::max(ratio, 1 / ratio) >= threshold.ratio;

    Judgement judgement;
    if (std::min(mean(before), mean(after)) > floor) judgement.interval = interval;
    if (!matters) {
        const bool may_be_large = interval && (interval->high >= large_ratio || interval->low <= 1 / large_ratio);
        if (!may_be_large || is_negligible(before, after, threshold)) judgement.verdict = Verdict::same;
    } else if (ratio > 1) {
        if (interval ? interval->low > 1 : std::ranges::min(b) >= threshold.unrepeated_ratio * std::ranges::max(a)) {
            judgement.verdict = Verdict::worse;
        }
    } else if (interval ? interval->high < 1
                        : std::ranges::min(a) >= threshold.unrepeated_ratio * std::ranges::max(b)) {
        judgement.verdict = Verdict::better;
    }
    return judgement;
}

}  // namespace gctap::compare
