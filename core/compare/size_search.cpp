#include "compare/size_search.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace gctap::compare {
namespace {

/// The search ends when the size that meets the goal is within this factor of one that does not.
constexpr double close_enough = 1.13;
/// Runs that may go on narrowing it down. A goal that no size meets is given up sooner.
constexpr int most_narrowing_runs = 7;
constexpr int most_runs_in_vain = 4;

double real(std::int64_t bytes) { return static_cast<double>(bytes); }

}  // namespace

SizeSearch::SizeSearch(std::vector<std::int64_t> sizes, std::int64_t start, int runs)
    : sizes_(std::move(sizes)), start_(at_least(real(start))), runs_(runs) {}

std::int64_t SizeSearch::at_least(double bytes) const {
    return *std::partition_point(sizes_.begin(), sizes_.end() - 1, [&](auto size) { return real(size) < bytes; });
}

std::int64_t SizeSearch::at_most(double bytes) const {
    return *std::partition_point(sizes_.rbegin(), sizes_.rend() - 1, [&](auto size) { return real(size) > bytes; });
}

int SizeSearch::count(std::int64_t size, Fit fit) const {
    return fits_.contains(size) ? static_cast<int>(std::ranges::count(fits_.at(size), fit)) : 0;
}

int SizeSearch::runs_so_far() const {
    std::size_t runs = 0;
    for (const auto& [size, fits] : fits_) runs += fits.size();
    return static_cast<int>(runs);
}

std::optional<std::int64_t> SizeSearch::largest_failed() const {
    std::optional<std::int64_t> largest;
    for (const auto& [size, fits] : fits_) {
        if (count(size, Fit::fails) > 0) largest = size;
    }
    return largest;
}

std::optional<std::int64_t> SizeSearch::smallest_passed() const {
    const auto above = fits_.upper_bound(largest_failed().value_or(0));
    return above != fits_.end() ? std::optional(above->first) : std::nullopt;
}

// A size that has met the goal once is given up only when most of its confirming runs miss it.
std::optional<std::int64_t> SizeSearch::largest_missed() const {
    std::optional<std::int64_t> largest = largest_failed();
    for (const auto& [size, fits] : fits_) {
        const bool was_promising =
            count(size, Fit::meets) > 0 || std::ranges::any_of(fits_, [&, above = size](auto& each) {
                return each.first < above && each.first > largest && count(each.first, Fit::meets) > 0;
            });
        if (!was_promising || 2 * count(size, Fit::misses) >= runs_) largest = std::max(largest, {size});
    }
    return largest;
}

std::optional<std::int64_t> SizeSearch::smallest_met() const {
    for (auto each = fits_.upper_bound(largest_missed().value_or(0)); each != fits_.end(); ++each) {
        if (count(each->first, Fit::meets) > 0) return each->first;
    }
    return std::nullopt;
}

std::optional<std::int64_t> SizeSearch::best() const {
    const auto met = smallest_met();
    if (!met) return std::nullopt;
    const double safe = std::max(margin_over_failed * real(largest_failed().value_or(0)),
                                 margin_over_passed * real(smallest_passed().value()));
    return std::max(*met, at_least(safe));
}

// A smaller heap that met the goal speaks for a larger one too, once that has met it itself.
bool SizeSearch::is_confirmed(std::int64_t size) const {
    int met = 0;
    for (const auto& [each, fits] : fits_) met += each <= size && each > largest_failed() ? count(each, Fit::meets) : 0;
    const int missed = count(size, Fit::misses);
    return count(size, Fit::meets) > missed && met + missed >= runs_ && count(size, Fit::meets) >= std::min(runs_, 2);
}

std::optional<std::int64_t> SizeSearch::narrow(std::int64_t met) const {
    const auto missed = largest_missed();
    // Each step away from the prediction is longer than the last.
    const double step = runs_so_far() == 1 ? 1.4 : 2;
    const std::int64_t size = missed ? at_least(std::sqrt(real(*missed) * real(met))) : at_most(real(met) / step);
    const double enough = missed && missed == largest_failed() ? margin_over_failed / margin_over_passed : close_enough;
    const bool is_close = missed && real(met) <= enough * real(*missed);
    return is_close || fits_.contains(size) || runs_so_far() + other_runs_ >= most_narrowing_runs ? std::nullopt
                                                                                                  : std::optional(size);
}

std::optional<std::int64_t> SizeSearch::next() const {
    if (fits_.empty()) return start_;
    const auto met = smallest_met();
    if (!met) {
        const bool has_come_close =
            std::ranges::any_of(fits_, [&](auto& each) { return count(each.first, Fit::meets) > 0; });
        const double step = has_come_close ? close_enough : runs_so_far() == 1 ? 1.5 : 2;
        const std::int64_t size = at_least(step * real(largest_missed().value_or(fits_.rbegin()->first)));
        const int most = has_come_close ? most_narrowing_runs + 2 * runs_ : most_runs_in_vain;
        const bool is_known = size <= largest_missed();
        return is_known || runs_so_far() >= most ? std::nullopt : std::optional(size);
    }
    if (const auto size = narrow(*met)) return size;
    const std::int64_t answer = best().value();
    return is_confirmed(answer) || count(answer, Fit::misses) + count(answer, Fit::meets) > runs_
               ? std::nullopt
               : std::optional(answer);
}

}  // namespace gctap::compare
