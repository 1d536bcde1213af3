// Gathers samples under their metrics' names, in the form that prometheus-cpp serves.
#pragma once

#include <prometheus/metric_family.h>

#include <algorithm>
#include <gctap/text.hpp>
#include <limits>

namespace exporter {

using namespace gctap;
using Labels = std::vector<prometheus::ClientMetric::Label>;

class Buckets {
public:
    void add(Ns duration) {
        const double seconds = in_seconds(std::max(duration, Ns{}));
        ++counts_[std::lower_bound(bounds.begin(), bounds.end(), seconds) - bounds.begin()];
        total_ += std::max(duration, Ns{});
    }

    prometheus::ClientMetric::Histogram histogram() const {
        prometheus::ClientMetric::Histogram all{0, in_seconds(total_), {}};
        for (std::size_t i = 0; i < bounds.size(); ++i)
            all.bucket.push_back({all.sample_count += counts_[i], bounds[i]});
        return all;
    }

private:
    static constexpr std::array bounds{0.0001,
                                       0.00025,
                                       0.0005,
                                       0.001,
                                       0.0025,
                                       0.005,
                                       0.01,
                                       0.025,
                                       0.05,
                                       0.1,
                                       0.25,
                                       0.5,
                                       1.0,
                                       2.5,
                                       5.0,
                                       10.0,
                                       std::numeric_limits<double>::infinity()};
    std::array<std::uint64_t, bounds.size()> counts_{};
    Ns total_{};
};

/// A value that is unknown gets no series.
class Families {
public:
    template <class T>
    void counter(const char* name, const char* help, const Labels& labels, const T& value) {
        if (const auto known = number(value)) series(name, help, Type::Counter, labels).counter.value = *known;
    }

    template <class T>
    void gauge(const char* name, const char* help, const Labels& labels, const T& value) {
        if (const auto known = number(value)) series(name, help, Type::Gauge, labels).gauge.value = *known;
    }

    void histogram(const char* name, const char* help, const Labels& labels, const Buckets& buckets) {
        series(name, help, Type::Histogram, labels).histogram = buckets.histogram();
    }

    std::vector<prometheus::MetricFamily> take() { return std::move(families_); }

private:
    using Type = prometheus::MetricType;

    static std::optional<double> number(Ns duration) { return in_seconds(duration); }
    static std::optional<double> number(double value) { return value; }
    template <class T>
    static std::optional<double> number(const std::optional<T>& value) {
        return value ? number(*value) : std::nullopt;
    }

    prometheus::ClientMetric& series(const char* name, const char* help, Type type, const Labels& labels) {
        auto family = std::find_if(families_.begin(), families_.end(), [&](auto& each) { return each.name == name; });
        if (family == families_.end()) family = families_.insert(family, {name, help, type, {}});
        prometheus::ClientMetric& metric = family->metric.emplace_back();
        metric.label = labels;
        return metric;
    }

    std::vector<prometheus::MetricFamily> families_;
};

}  // namespace exporter
