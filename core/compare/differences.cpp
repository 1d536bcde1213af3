#include "compare/differences.h"

#include <algorithm>
#include <cmath>

namespace gctap::compare {
namespace {

constexpr std::size_t most_sites = 5;

/// A figure's costs in the runs that have it.
struct Costs {
    const Figure* figure;
    std::vector<double> before;
    std::vector<double> after;
    Threshold threshold;

    bool can_matter() const { return !is_negligible(before, after, threshold); }
};

std::vector<double> costs_in(const Runs& runs, const Figure& figure) {
    std::vector<double> costs;
    for (const Measurement& run : runs) {
        if (run.values.contains(figure.name)) costs.push_back(figure.cost(run.values.at(figure.name)));
    }
    return costs;
}

/// `longer` is the ratio of the runs' lengths, after ÷ before.
Threshold threshold_for(const Costs& costs, double longer) {
    Threshold threshold{costs.figure->least_difference, costs.figure->least_ratio};
    if (costs.figure->kind != Kind::extreme) return threshold;
    const double chances = mean(costs.after) > mean(costs.before) ? longer : 1 / longer;
    const double allowance = std::sqrt(std::clamp(chances, 1.0, 4.0));
    threshold.ratio *= allowance;
    threshold.unrepeated_ratio = std::max(3.0, threshold.unrepeated_ratio * allowance);
    return threshold;
}

std::vector<Costs> comparable_costs(const Runs& before, const Runs& after, std::vector<NotCompared>& not_compared) {
    const auto estimated = [](const Runs& runs) {
        return std::ranges::any_of(runs, &Measurement::allocation_estimated);
    };
    std::vector<Costs> all;
    for (const Figure& figure : figures) {
        // The time of pauses stands in for stopped time where a log does not give that.
        if (figure.name == "paused_percent" && !all.empty() && all.back().figure->name == "stopped_percent") continue;
        Costs costs{&figure, costs_in(before, figure), costs_in(after, figure), {}};
        if (costs.before.empty() && costs.after.empty()) continue;
        if (costs.before.empty() || costs.after.empty()) {
            not_compared.push_back({&figure, costs.before.empty() ? "not known before" : "not known after"});
        } else if (figure.name == "allocation_bytes_per_s" && estimated(before) != estimated(after)) {
            not_compared.push_back({&figure, "counted on one side, and estimated from the heap's growth on the other"});
        } else {
            costs.threshold = threshold_for(costs, mean_duration_ms(after) / mean_duration_ms(before));
            all.push_back(std::move(costs));
        }
    }
    return all;
}

/// A program that is stopped less gets more done, and so allocates faster, which is no harm. The reverse is no gain.
void discount_allocation(Differences& differences) {
    for (Difference& difference : differences.figures) {
        if (difference.figure->name != "allocation_bytes_per_s" || difference.verdict == Verdict::same) continue;
        const Verdict opposite = difference.verdict == Verdict::worse ? Verdict::better : Verdict::worse;
        for (const char* lost : {"stopped_percent", "paused_percent", "stall_percent", "elapsed_ms"}) {
            if (differences.is(lost, opposite)) difference.verdict = Verdict::unclear;
        }
    }
}

double fatal_share(const Runs& runs, const std::string& finding) {
    const auto is_fatal = [&](const Measurement& run) {
        return run.findings.contains(finding) && run.findings.at(finding).fatal;
    };
    return static_cast<double>(std::ranges::count_if(runs, is_fatal)) / static_cast<double>(runs.size());
}

std::vector<FindingChange> finding_changes(const Runs& before, const Runs& after) {
    std::map<std::string, FindingChange> by_name;
    for (const Runs* side : {&before, &after}) {
        for (const Measurement& run : *side) {
            for (const auto& [name, finding] : run.findings) {
                FindingChange& change = by_name[name];
                change.name = name;
                change.fatal = change.fatal || finding.fatal;
                change.unbounded = change.unbounded || finding.unbounded;
                ++(side == &before ? change.before : change.after);
            }
        }
    }
    std::vector<FindingChange> changes;
    for (auto& [name, change] : by_name) {
        change.turned_fatal = fatal_share(after, name) > fatal_share(before, name);
        const bool was = 2 * change.before > before.size();
        const bool is = 2 * change.after > after.size();
        change.change = "unclear";
        if (was && is) change.change = "stayed";
        if (was && change.after == 0) change.change = "went";
        if (is && change.before == 0) change.change = "came";
        changes.push_back(std::move(change));
    }
    return changes;
}

std::vector<SiteChange> site_changes(const Runs& before, const Runs& after, const std::string& profile) {
    std::map<SiteName, SiteChange> by_name;
    double total = 0;
    for (const Runs* side : {&before, &after}) {
        const auto has_profile = [&](const Measurement& run) {
            return std::ranges::any_of(run.sites, [&](const auto& site) { return site.first.profile == profile; });
        };
        const auto runs = static_cast<double>(std::ranges::count_if(*side, has_profile));
        if (runs == 0) return {};
        for (const Measurement& run : *side) {
            for (const auto& [name, site] : run.sites) {
                if (name.profile != profile) continue;
                SiteChange& change = by_name[name];
                change.name = name;
                change.line = site.line;
                const double amount = site.amount / runs / (profile == "live" ? 1 : run.duration_ms / 1000);
                (side == &before ? change.before : change.after) += amount;
                total += amount / 2;
            }
        }
    }
    // Sites are sampled, so small changes are chance.
    const auto size = [](const SiteChange& change) { return std::abs(change.after - change.before); };
    std::vector<SiteChange> changes;
    for (const auto& [name, change] : by_name) {
        const double least = std::max(0.02 * total, profile == "triggers" ? 0 : megabyte);
        if (size(change) >= std::max(least, 0.2 * std::min(change.before, change.after))) changes.push_back(change);
    }
    std::ranges::stable_sort(changes, std::greater(), size);
    changes.resize(std::min(changes.size(), most_sites));
    return changes;
}

}  // namespace

const Difference* Differences::find(std::string_view figure) const {
    const auto found = std::ranges::find(figures, figure, [](const Difference& each) { return each.figure->name; });
    return found != figures.end() ? &*found : nullptr;
}

bool Differences::is(std::string_view figure, Verdict verdict) const {
    const Difference* difference = find(figure);
    return difference != nullptr && difference->verdict == verdict;
}

std::vector<std::string> Differences::worse() const {
    std::vector<std::string> names;
    for (const Difference& difference : figures) {
        if (difference.verdict == Verdict::worse) names.emplace_back(difference.figure->name);
    }
    for (const FindingChange& finding : findings) {
        if (finding.turned_fatal) names.push_back(finding.name);
    }
    return names;
}

bool is_price(const Difference& difference) {
    const Figure& figure = *difference.figure;
    const double before = figure.cost(difference.before);
    const double rise = figure.cost(difference.after) - before;
    // A program that gets more done allocates faster.
    const bool doubled = rise >= std::max(before, figure.least_difference) && figure.name != "allocation_bytes_per_s";
    return difference.verdict == Verdict::worse || doubled;
}

double mean_duration_ms(const Runs& runs) {
    double sum = 0;
    for (const Measurement& run : runs) sum += run.duration_ms;
    return sum / static_cast<double>(runs.size());
}

Differences find_differences(const Runs& before, const Runs& after, double risk) {
    Differences differences;
    std::vector<Costs> all = comparable_costs(before, after, differences.not_compared);
    for (Costs& costs : all) {
        const Figure& figure = *costs.figure;
        const auto peers = std::ranges::count_if(
            all, [&](const Costs& other) { return other.figure->primary == figure.primary && other.can_matter(); });
        costs.threshold.risk = risk / 2 / static_cast<double>(std::max<std::ptrdiff_t>(peers, 1));
        Difference difference{judge(costs.before, costs.after, costs.threshold), &figure,
                              figure.cost(mean(costs.before)), figure.cost(mean(costs.after))};
        // The interval is one of the cost, so it does not describe a utilisation.
        if (figure.is_utilisation()) difference.interval.reset();
        differences.figures.push_back(difference);
    }
    discount_allocation(differences);
    differences.findings = finding_changes(before, after);
    for (const char* profile : {"allocated", "live", "triggers"}) {
        std::ranges::move(site_changes(before, after, profile), std::back_inserter(differences.sites));
    }
    return differences;
}

}  // namespace gctap::compare
