// Decides which heap size to run next, and which is the answer. It runs nothing itself.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace gctap::compare {

/// How a run did at some size.
enum class Fit { meets, misses, fails };

class SizeSearch {
public:
    /// The answer is at least this many times a size that got through the work, and a size that failed.
    static constexpr double margin_over_passed = 1.1;
    static constexpr double margin_over_failed = 1.2;

    /// `sizes` are those that can be tried, smallest first. An answer takes `runs` runs to confirm.
    SizeSearch(std::vector<std::int64_t> sizes, std::int64_t start, int runs);

    /// Absent once the search is over.
    std::optional<std::int64_t> next() const;
    void add(std::int64_t size, Fit fit) { fits_[size].push_back(fit); }
    /// Runs that were spent on something else leave fewer for narrowing the size down.
    void add_other_runs(int count) { other_runs_ += count; }

    /// The smallest size that has met the goal so far, and keeps the margins that are known.
    std::optional<std::int64_t> best() const;
    bool is_confirmed(std::int64_t size) const;

    /// The smallest size that got through the work, above the largest that failed.
    std::optional<std::int64_t> smallest_passed() const;
    std::optional<std::int64_t> largest_failed() const;

private:
    std::optional<std::int64_t> smallest_met() const;
    std::optional<std::int64_t> largest_missed() const;
    std::optional<std::int64_t> narrow(std::int64_t met) const;
    std::int64_t at_least(double bytes) const;
    std::int64_t at_most(double bytes) const;
    int count(std::int64_t size, Fit fit) const;
    int runs_so_far() const;

    std::vector<std::int64_t> sizes_;
    std::int64_t start_;
    int runs_;
    int other_runs_ = 0;
    std::map<std::int64_t, std::vector<Fit>> fits_;
};

}  // namespace gctap::compare
