// The series of one resource, in OpenTelemetry's terms.
#pragma once

#include <algorithm>
#include <array>
#include <gctap/text.hpp>
#include <map>
#include <vector>

namespace otlp {

using gctap::Ns;

/// OpenTelemetry's conventions make every size an up-down counter, since sizes can be added up.
enum class Kind { counter, up_down_counter, histogram };

struct Instrument {
    const char* name;
    Kind kind;
    std::string_view unit;  ///< values in "s" are kept in nanoseconds
    const char* description;
    std::array<const char*, 2> attributes{};
    std::span<const double> bounds{};  ///< of a histogram's buckets
    bool attributes_are_numbers = false;
};

struct Point {
    std::int64_t value = 0;  ///< of a histogram, its sum
    Ns least = Ns::max();
    Ns most{};
    std::vector<std::uint64_t> buckets;
};

class Metrics {
public:
    /// One for each of the instrument's attributes. One that is empty is left out.
    using Values = std::array<std::string, 2>;

    struct Series {
        const Instrument* instrument = nullptr;
        std::map<Values, Point> points;
        std::optional<Point> overflow;  ///< for all values past the limit
    };

    void add(const Instrument& counter, std::optional<std::int64_t> more, const Values& values = {}) {
        if (more) point(counter, values).value += std::max<std::int64_t>(*more, 0);
    }
    void add(const Instrument& counter, Ns more, const Values& values = {}) { add(counter, more.count(), values); }

    /// For a counter without attributes whose total is kept elsewhere.
    void raise_to(const Instrument& counter, std::optional<std::int64_t> total) {
        if (!total) return;
        std::int64_t& before = totals_[counter.name];
        add(counter, *total - before);
        before = std::max(before, *total);
    }

    void set(const Instrument& size, std::optional<std::int64_t> value, const Values& values = {}) {
        if (value) point(size, values).value = *value;
    }

    void record(const Instrument& histogram, Ns duration, const Values& values = {}) {
        Point& to = point(histogram, values);
        to.buckets.resize(histogram.bounds.size() + 1);
        ++to.buckets[std::ranges::lower_bound(histogram.bounds, gctap::in_seconds(duration)) -
                     histogram.bounds.begin()];
        to.value += duration.count();
        to.least = std::min(to.least, duration);
        to.most = std::max(to.most, duration);
    }

    void forget(const Instrument& instrument) { all_.erase(instrument.name); }

    /// For delta temporality, once the totals have been sent.
    void restart_totals() {
        std::erase_if(all_, [](const auto& each) { return each.second.instrument->kind != Kind::up_down_counter; });
    }

    const std::map<std::string_view, Series>& all() const { return all_; }

    std::int64_t count_points() const {
        std::int64_t count = 0;
        for (const auto& [name, series] : all_) count += std::ssize(series.points) + (series.overflow ? 1 : 0);
        return count;
    }

private:
    static constexpr std::size_t most_points = 32;
    static constexpr std::size_t longest_value = 256;

    Point& point(const Instrument& instrument, const Values& values) {
        Series& series = all_[instrument.name];
        series.instrument = &instrument;
        if (const auto found = series.points.find(values); found != series.points.end()) return found->second;
        if (series.points.size() < most_points && values[0].size() + values[1].size() <= longest_value)
            return series.points[values];
        return series.overflow ? *series.overflow : series.overflow.emplace();
    }

    std::map<std::string_view, Series> all_;
    std::map<std::string_view, std::int64_t> totals_;
};

}  // namespace otlp
