#include "compare/trial.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace gctap::compare {
namespace {

/// A figure that decides a trial, and the least change in it that is worth a flag.
struct Goal {
    std::string_view figure;
    double least_difference;
};

const std::vector<Goal> goals_by_rank[] = {
    {{"elapsed_ms", 0}},
    {{"stopped_percent", 1}, {"paused_percent", 1}, {"stall_percent", 1}},
    {{"pause_p99_ms", 10}, {"pause_max_ms", 10}},
};

/// Absent if none of the goals changed.
std::optional<Verdict> verdict_by(const Differences& differences, const std::vector<Goal>& goals) {
    std::optional<Verdict> verdict;
    for (const Goal& goal : goals) {
        const Difference* difference = differences.find(goal.figure);
        if (difference == nullptr || std::abs(difference->after - difference->before) < goal.least_difference) continue;
        if (difference->verdict != Verdict::better && difference->verdict != Verdict::worse) continue;
        verdict = !verdict || verdict == difference->verdict ? difference->verdict : Verdict::unclear;
    }
    return verdict;
}

double after(const Differences& differences, std::string_view figure) {
    const Difference* difference = differences.find(figure);
    return difference != nullptr ? difference->after : 0;
}

}  // namespace

Verdict overall_verdict(const Differences& differences) {
    for (const auto& goals : goals_by_rank) {
        if (const auto verdict = verdict_by(differences, goals)) return *verdict;
    }
    const bool unclear =
        differences.is("elapsed_ms", Verdict::unclear) || differences.is("stopped_percent", Verdict::unclear);
    return unclear ? Verdict::unclear : Verdict::same;
}

bool can_decide(const Figure& figure) {
    return std::ranges::any_of(
        goals_by_rank, [&](const auto& goals) { return std::ranges::count(goals, figure.name, &Goal::figure) > 0; });
}

const Trial* best_of(const std::vector<Trial>& trials) {
    const auto rank = [](const Trial& trial) {
        const Differences& all = trial.differences;
        const bool faster = all.is("elapsed_ms", Verdict::better);
        return std::tuple(!trial.cures_failure, !faster, faster ? after(all, "elapsed_ms") : 0,
                          after(all, "stopped_percent") + after(all, "paused_percent") + after(all, "stall_percent"));
    };
    const Trial* best = nullptr;
    for (const Trial& trial : trials) {
        if (!trial.failure.empty() || trial.verdict != Verdict::better) continue;
        if (best == nullptr || rank(trial) < rank(*best)) best = &trial;
    }
    return best;
}

}  // namespace gctap::compare
