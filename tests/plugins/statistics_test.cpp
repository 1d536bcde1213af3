#include <gtest/gtest.h>

#include <gctap/histogram.hpp>
#include <gctap/utilisation.hpp>
#include <numeric>
#include <random>

namespace {

using namespace gctap;
using namespace std::chrono_literals;

/// The greatest relative error of any whole percentile, with the durations split between two merged histograms.
double worst_percentile_error(std::size_t count) {
    std::mt19937_64 random(count);
    std::vector<Ns> all;
    Histogram histogram;
    Histogram other;
    for (std::size_t i = 0; i < count; ++i) {
        all.emplace_back(1 + (random() >> (24 + random() % 40)));
        (i % 3 == 0 ? other : histogram).add(all.back());
    }
    histogram.merge(other);
    std::sort(all.begin(), all.end());
    EXPECT_EQ(histogram.count(), count);
    EXPECT_EQ(histogram.max(), all.back());
    EXPECT_EQ(histogram.total(), std::accumulate(all.begin(), all.end(), Ns{}));
    double worst = 0;
    for (std::size_t percent = 1; percent <= 100; ++percent) {
        const Ns expected = all[(percent * count + 99) / 100 - 1];
        const Ns error = histogram.percentile(static_cast<double>(percent)).value_or(Ns{}) - expected;
        worst = std::max(worst, std::abs(static_cast<double>(error.count()) / static_cast<double>(expected.count())));
    }
    return worst;
}

TEST(Histogram, IsExactWhileThereAreFewDurations) {
    for (const std::size_t count : {1, 2, 100, 1024}) EXPECT_EQ(worst_percentile_error(count), 0) << count;
}

TEST(Histogram, IsWithinOnePercentBeyond) {
    for (const std::size_t count : {1500, 50'000}) EXPECT_LT(worst_percentile_error(count), 0.01) << count;
}

TEST(Histogram, HasNoPercentilesOfNothing) {
    EXPECT_EQ(Histogram().percentile(50), std::nullopt);
    EXPECT_EQ(Histogram().percentile(0), std::nullopt);
    EXPECT_EQ(Histogram().max(), std::nullopt);
}

TEST(MinimumUtilisation, MatchesBruteForceOnRandomStops) {
    // Steps are long beside `lateness`, so that most of each run is forgotten on the way.
    constexpr Ns step = 100ms;
    for (unsigned seed = 0; seed < 400; ++seed) {
        std::mt19937 random(seed);
        const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
        const int begin = below(20);
        std::vector<Ns> windows{step * (1 + below(4)), step * (5 + below(15)), step * (20 + below(40))};
        MinimumUtilisation utilisation(windows, step * begin);
        std::vector<int> still(4000);
        const int longest = seed % 10 == 0 ? 200 : 1 + below(8);
        int now = begin;
        for (int stops = below(80); stops > 0; --stops) {
            now += below(25);
            const int to = now - below(11);
            const int from = to - below(longest + 1);
            utilisation.add({step * from, step * to});
            for (int at = std::max(from, begin); at < to; ++at) still[at] = 1;
        }
        std::vector<int> before(still.size() + 1);
        std::partial_sum(still.begin(), still.end(), before.begin() + 1);

        std::erase_if(windows, [&](Ns window) { return window > step * (now - begin); });
        const auto found = utilisation.worst(step * now);
        ASSERT_EQ(found.size(), windows.size()) << seed;
        for (const auto& worst : found) {
            const auto length = worst.window / step;
            int most = 0;
            for (int at = begin; at + length <= now; ++at) most = std::max(most, before[at + length] - before[at]);
            const auto from = worst.from / step;
            ASSERT_EQ(worst.stopped, step * most) << seed;
            ASSERT_TRUE(from >= begin && from + length <= now) << seed;
            ASSERT_EQ(before[from + length] - before[from], most) << seed;
        }
    }
}

TEST(MinimumUtilisation, HoldsOnlyRecentStops) {
    MinimumUtilisation utilisation({1s, 10ms});
    for (int i = 0; i < 20'000; ++i) utilisation.add({i * 10ms, i * 10ms + 1ms});
    EXPECT_LE(utilisation.held(), 301);
    EXPECT_DOUBLE_EQ(utilisation.worst(200s).back().percent(), 90);
}

TEST(Coverage, CountsOverlapsOnce) {
    Coverage coverage;
    EXPECT_EQ(coverage.add({10ms, 20ms}), 10ms);
    EXPECT_EQ(coverage.add({30ms, 40ms}), 10ms);
    EXPECT_EQ(coverage.add({5ms, 35ms}), 15ms);
    coverage.forget(40ms);
    EXPECT_EQ(coverage.add({35ms, 41ms}), 1ms);
    EXPECT_EQ(coverage.total(), 36ms);
}

}  // namespace
