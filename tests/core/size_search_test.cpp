// The search of `gctap tune --smallest`, against programs whose smallest sizes are known.
#include "compare/size_search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace gctap::compare {
namespace {

std::vector<std::int64_t> sizes() {
    std::vector<std::int64_t> all;
    for (std::int64_t base = 32; base < 65536; base *= 2) {
        for (std::int64_t size = base; size < 2 * base; size += base / 32) all.push_back(size);
    }
    return all;
}

/// Returns how many runs it took.
int search_with(SizeSearch& search, const auto& program) {
    int runs = 0;
    for (; search.next() && runs < 100; ++runs) search.add(search.next().value(), program(search.next().value()));
    return runs;
}

TEST(SizeSearch, EndsNearTheSmallestSizeWithItsMarginsInTenRuns) {
    std::mt19937 random(7);  // NOLINT(cert-msc*)
    const auto between = [&](double low, double high) {
        return std::exp(std::uniform_real_distribution(std::log(low), std::log(high))(random));
    };
    for (int round = 0; round < 2000; ++round) {
        const double fails_below = between(100, 4000);
        const double meets_from = fails_below * (round % 2 == 0 ? 1 : between(1, 3));
        SizeSearch search(sizes(), std::llround(meets_from * between(0.5, 2.5)), 3);
        const int runs = search_with(search, [&](double size) {
            return size < fails_below ? Fit::fails : size < meets_from ? Fit::misses : Fit::meets;
        });
        const auto best = static_cast<double>(search.best().value());
        ASSERT_TRUE(search.is_confirmed(search.best().value())) << round;
        ASSERT_LE(runs, 10) << round;
        ASSERT_GE(best, std::max(meets_from, 1.1 * fails_below)) << round;
        ASSERT_LE(best, std::max(1.17 * meets_from, 1.24 * fails_below)) << round;
    }
}

TEST(SizeSearch, NeverConfirmsASizeAtOrBelowOneThatFailedHoweverNoisyTheRuns) {
    std::mt19937 random(8);  // NOLINT(cert-msc*)
    for (int round = 0; round < 2000; ++round) {
        SizeSearch search(sizes(), 500, 1 + round % 5);
        double failed = 0;
        const int runs = search_with(search, [&](double size) {
            const double seen = size * std::exp(std::normal_distribution(0.0, 0.3)(random));
            if (seen < 200) failed = std::max(failed, size);
            return seen < 200 ? Fit::fails : seen < 300 ? Fit::misses : Fit::meets;
        });
        ASSERT_LT(runs, 30) << round;
        if (search.best()) {
            ASSERT_GE(search.best(), 1.2 * failed) << round;
        }
    }
}

TEST(SizeSearch, ASizeThatMetTheGoalByLuckGivesWayToTheNext) {
    SizeSearch search(sizes(), 512, 3);
    bool has_been_lucky = false;
    search_with(search, [&](std::int64_t size) {
        return size >= 560 || (size == 512 && !std::exchange(has_been_lucky, true)) ? Fit::meets : Fit::misses;
    });
    EXPECT_GE(search.best(), 560);
    EXPECT_LE(search.best(), 600);
    EXPECT_TRUE(search.is_confirmed(search.best().value()));
}

TEST(SizeSearch, GivesUpAGoalThatNoSizeMeets) {
    SizeSearch search(sizes(), 512, 3);
    EXPECT_EQ(search_with(search, [](std::int64_t /*size*/) { return Fit::misses; }), 4);
    EXPECT_EQ(search.best(), std::nullopt);
}

TEST(SizeSearch, StopsAtTheSmallestSizeThatCanBeTried) {
    SizeSearch search(sizes(), 64, 3);
    search_with(search, [](std::int64_t /*size*/) { return Fit::meets; });
    EXPECT_EQ(search.best(), 36);
}

}  // namespace
}  // namespace gctap::compare
