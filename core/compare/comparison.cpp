#include "compare/comparison.h"

#include <algorithm>

#include "compare/gaps.h"
#include "compare/wording.h"
#include "system/error.h"

namespace gctap::compare {
namespace {

std::string titles_text(const Programs& programs) {
    std::vector<std::string> titles;
    for (const auto& [title, program] : programs) titles.push_back(title.empty() ? "a log's process" : title);
    return joined(titles, ", ");
}

/// "3 runs of 4.20 s, G1"
std::string runs_text(const Runs& runs) {
    std::set<std::string> collectors;
    for (const Measurement& run : runs) collectors.insert(run.collectors.begin(), run.collectors.end());
    std::vector<std::string> parts{counted(runs.size(), "run") + " of " + value_text("ms", mean_duration_ms(runs))};
    parts.insert(parts.end(), collectors.begin(), collectors.end());
    return joined(parts, ", ");
}

/// Takes the programs that pair up out of both sides.
std::vector<Pair> take_pairs(Programs& before, Programs& after) {
    std::vector<Pair> pairs;
    const auto take = [&](const std::string& title, Programs::iterator a, Programs::iterator b) {
        pairs.push_back({title, std::move(a->second), std::move(b->second), {}, {}});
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
        for (const Measurement& run : pair.before.runs) missed += run.missed;
    }
    if (fewest < 4) {
        comparison.notes.push_back(
            fmt::format("{} little: the noise between runs is unknown, so only a change of two times or more gets a "
                        "verdict. Give a folder of three runs for each side.",
                        fewest == 2 ? "One run a side proves" : "Three runs in all prove"));
    }
    if (missed > 0) {
        comparison.notes.push_back(
            fmt::format("The figures before may be too low: {} events or lines were missed.", missed));
    }
}

/// The sides hold only the programs that did not pair up.
std::vector<std::string> gaps_in_sides(const Side& before, const Side& after) {
    std::vector<std::string> gaps;
    for (const auto& [name, side] : {std::pair{"before", &before}, {"after", &after}}) {
        if (!side->programs.empty())
            gaps.push_back(fmt::format("Only {}, so not compared: {}.", name, titles_text(side->programs)));
        if (!side->cut_off.empty()) gaps.push_back("Cut off or damaged: " + joined(side->cut_off, ", ") + ".");
    }
    if (!after.left_out.empty()) gaps.push_back("Not read, so not compared: " + joined(after.left_out, ", ") + ".");
    return gaps;
}

/// Work that was not done, or not seen, is no gain.
void withhold_gains(Differences& differences) {
    for (Difference& difference : differences.figures) {
        if (difference.verdict == Verdict::better) difference.verdict = Verdict::unclear;
    }
    for (FindingChange& finding : differences.findings) {
        if (finding.change == "went") finding.change = "unclear";
    }
}

}  // namespace

std::string heading_of(const Pair& pair, const Comparison& comparison) {
    return fmt::format("{}{} ({}) against {} ({})", pair.title.empty() ? "" : pair.title + ": ", comparison.before,
                       runs_text(pair.before.runs), comparison.after, runs_text(pair.after.runs));
}

Comparison compare_sides(const std::string& before_name, Side before, const std::string& after_name, Side after) {
    Comparison comparison{before_name, after_name, take_pairs(before.programs, after.programs)};
    if (comparison.pairs.empty()) {
        throw Error("no program is on both sides: {} has {}, and {} has {}", before_name, titles_text(before.programs),
                    after_name, titles_text(after.programs));
    }
    comparison.gaps = gaps_in_sides(before, after);
    const double risk = total_risk / static_cast<double>(comparison.pairs.size());
    for (Pair& pair : comparison.pairs) {
        pair.differences = find_differences(pair.before.runs, pair.after.runs, risk);
        const std::vector<std::string> gaps = gaps_in_runs(pair.title, pair.before.runs, pair.after.runs);
        const bool is_whole = gaps.empty() && after.cut_off.empty();
        if (!is_whole) withhold_gains(pair.differences);
        pair.conclusion = conclusion_of(pair.differences, is_whole);
        comparison.gaps.insert(comparison.gaps.end(), gaps.begin(), gaps.end());
        if (pair.before.runs.size() == before.runs && pair.after.runs.size() < after.runs) {
            comparison.gaps.push_back(fmt::format("{} is in every run before, and in only {} of {} after.", pair.title,
                                                  pair.after.runs.size(), after.runs));
        }
    }
    comparison.notes = comparison.gaps;
    add_cautions(comparison);
    return comparison;
}

}  // namespace gctap::compare
