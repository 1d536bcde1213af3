#include "compare/gaps.h"

#include <fmt/core.h>

#include <algorithm>

#include "compare/wording.h"

namespace gctap::compare {
namespace {

/// A service that is ended by a signal in every run of both sides has not failed.
void add_failures(std::vector<std::string>& gaps, const std::string& name, const Runs& before, const Runs& after) {
    std::set<std::string> seen{""};
    for (const Measurement& run : after) {
        if (!seen.insert(run.failure()).second) continue;
        const std::size_t was = std::ranges::count(before, run.failure(), &Measurement::failure);
        const std::size_t is = std::ranges::count(after, run.failure(), &Measurement::failure);
        if (is * before.size() <= was * after.size()) continue;
        gaps.push_back(fmt::format("{} {} in {} of {} after, and in {} of {} before.", name, run.failure(), is,
                                   counted(after.size(), "run"), was, before.size()));
    }
}

/// Neither a log nor the recording of a script says how a process ended, so only its length can show a crash.
void add_early_end(std::vector<std::string>& gaps, const std::string& name, const Runs& before, const Runs& after) {
    const double shortest = std::ranges::min_element(before, {}, &Measurement::duration_ms)->duration_ms;
    const auto early = std::ranges::find_if(after, [&](const Measurement& run) {
        return !run.ending_known && run.duration_ms < std::min(shortest / 2, shortest - 1000);
    });
    if (early == after.end()) return;
    gaps.push_back(
        fmt::format("{} ran for {} after and for at least {} before, and nothing shows that it finished; --to compares "
                    "the same stretch of each run.",
                    name, value_text("ms", early->duration_ms), value_text("ms", shortest)));
}

}  // namespace

std::vector<std::string> gaps_in_runs(const std::string& title, const Runs& before, const Runs& after) {
    const std::string name = title.empty() ? "The program" : title;
    std::vector<std::string> gaps;
    add_failures(gaps, name, before, after);
    if (gaps.empty()) add_early_end(gaps, name, before, after);
    const auto other = std::ranges::find_if(after, [&](const Measurement& run) {
        return std::ranges::count(before, run.runtime, &Measurement::runtime) == 0;
    });
    if (other != after.end()) {
        gaps.push_back(fmt::format("The runtime was {} before, and {} after.", before.front().runtime, other->runtime));
    }
    std::int64_t missed = 0;
    for (const Measurement& run : after) missed += run.missed;
    if (missed > 0) {
        gaps.push_back(fmt::format("The figures after may be too low: {} events or lines were missed.", missed));
    }
    const auto knows_pauses = [](const Measurement& run) { return run.values.contains("paused_percent"); };
    if (std::ranges::none_of(before, knows_pauses) || !std::ranges::all_of(after, knows_pauses)) {
        gaps.push_back(name + " has runs whose pauses are not known.");
    }
    return gaps;
}

}  // namespace gctap::compare
