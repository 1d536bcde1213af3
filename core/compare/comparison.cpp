#include "compare/comparison.h"

#include <algorithm>

#include "compare/wording.h"
#include "system/error.h"

namespace gctap::compare {
namespace {

std::string titles_text(const Side& side) {
    std::vector<std::string> titles;
    for (const auto& [title, program] : side) titles.push_back(title.empty() ? "a log's process" : title);
    return joined(titles, ", ");
}

/// Takes the programs that pair up out of both sides.
std::vector<Pair> take_pairs(Side& before, Side& after) {
    std::vector<Pair> pairs;
    const auto take = [&](const std::string& title, Side::iterator a, Side::iterator b) {
        pairs.push_back({title, std::move(a->second), std::move(b->second), {}});
        before.erase(a);
        after.erase(b);
    };
    // A log has no title, and a jar's name often holds its version.
    if (before.size() == 1 && after.size() == 1) {
        const std::string& a = before.begin()->first;
        const std::string& b = after.begin()->first;
        take(a == b || b.empty() ? a : a.empty() ? b : a + " and " + b, before.begin(), after.begin());
    }
    for (auto a = before.begin(); a != before.end();) {
        const auto each = a++;
        if (const auto b = after.find(each->first); b != after.end()) take(each->first, each, b);
    }
    std::ranges::stable_sort(pairs, std::greater(),
                             [](const Pair& pair) { return mean_duration_ms(pair.before.runs); });
    return pairs;
}

void add_cautions(Comparison& comparison) {
    std::size_t fewest = SIZE_MAX;
    std::int64_t missed = 0;
    for (const Pair& pair : comparison.pairs) {
        fewest = std::min(fewest, pair.before.runs.size() + pair.after.runs.size());
        for (const Runs* runs : {&pair.before.runs, &pair.after.runs}) {
            for (const Measurement& run : *runs) missed += run.missed;
        }
    }
    if (fewest < 4) {
        comparison.notes.push_back(
            fmt::format("{} little: the noise between runs is unknown, so only a change of two times or more gets a "
                        "verdict. Give a folder of three runs for each side.",
                        fewest == 2 ? "One run a side proves" : "Three runs in all prove"));
    }
    if (missed > 0) {
        comparison.notes.push_back(fmt::format("The figures may be too low: {} events or lines were missed.", missed));
    }
}

}  // namespace

Comparison compare_sides(const std::string& before_name, Side before, const std::string& after_name, Side after) {
    Comparison comparison{before_name, after_name, take_pairs(before, after), {}};
    if (comparison.pairs.empty()) {
        throw Error("no program is on both sides: {} has {}, and {} has {}", before_name, titles_text(before),
                    after_name, titles_text(after));
    }
    const double risk = total_risk / static_cast<double>(comparison.pairs.size());
    for (Pair& pair : comparison.pairs) pair.differences = find_differences(pair.before.runs, pair.after.runs, risk);
    if (!before.empty()) comparison.notes.push_back("Only before, so not compared: " + titles_text(before) + ".");
    if (!after.empty()) comparison.notes.push_back("Only after, so not compared: " + titles_text(after) + ".");
    add_cautions(comparison);
    return comparison;
}

}  // namespace gctap::compare
