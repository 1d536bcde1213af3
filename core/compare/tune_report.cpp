#include "compare/tune_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "compare/wording.h"

namespace gctap::compare {
namespace {

std::string_view verdict_of(const Trial& trial) { return trial.failure.empty() ? name_of(trial.verdict) : "failed"; }

std::vector<std::string> notes_of(const TuneResult& result) {
    std::vector<std::string> notes = result.notes;
    const auto is_unrepeated = [&](const Trial& trial) {
        return !trial.differences.figures.empty() && result.baseline_runs + trial.runs.size() < 4;
    };
    const auto is_unclear = [](const Trial& trial) {
        return !trial.differences.figures.empty() && trial.verdict == Verdict::unclear;
    };
    if (std::ranges::any_of(result.trials, is_unrepeated)) {
        notes.emplace_back(
            "So few runs prove little: the noise between them is unknown, so only a change of two times or more gets a "
            "verdict.");
    } else if (best_of(result.trials) == nullptr && std::ranges::any_of(result.trials, is_unclear)) {
        notes.emplace_back("More runs (--runs) or a quieter machine may settle what is unclear.");
    }
    return notes;
}

/// The rows that the verdict rests on, and each clear change. The others are only named.
std::string deciding_rows_text(const Trial& trial) {
    Differences shown = trial.differences;
    std::map<Verdict, std::vector<std::string>> folded;
    std::erase_if(shown.figures, [&](const Difference& each) {
        const bool decides = each.figure->name == "elapsed_ms" || each.figure->name == "stopped_percent";
        if (decides || each.verdict == Verdict::worse || (each.verdict == Verdict::better && can_decide(*each.figure)))
            return false;
        folded[each.verdict].emplace_back(each.figure->label);
        return true;
    });
    std::string text = differences_text(shown, "as it is", "tried");
    for (const auto& [verdict, labels] : folded)
        text += fmt::format("  Also {}: {}\n", name_of(verdict), joined(labels, "; "));
    return text;
}

std::string trial_text(const Trial& trial, std::size_t baseline_runs) {
    const std::string name = change_text(trial.change) + (trial.finding.empty() ? "" : ", for " + trial.finding);
    if (!trial.failure.empty()) return printable(name + ": failed: " + trial.failure) + '\n';
    if (trial.differences.figures.empty()) return printable(name) + ": not measured\n";
    return fmt::format("{}: {}{} ({} against {})\n{}", printable(name), verdict_of(trial),
                       trial.cures_failure ? ", as the command succeeds with it" : "",
                       counted(trial.runs.size(), "run"), baseline_runs, deciding_rows_text(trial));
}

std::string effect_text(const Difference& difference) {
    const Figure& figure = *difference.figure;
    return fmt::format("{} {} to {}", figure.label, value_text(figure.name, difference.before),
                       value_text(figure.name, difference.after));
}

std::string best_text(const Trial& best) {
    std::vector<std::string> effects;
    for (const char* figure : {"stopped_percent", "elapsed_ms", "cpu_ms", "max_resident_bytes"}) {
        const Difference* difference = best.differences.find(figure);
        if (difference != nullptr) effects.push_back(effect_text(*difference));
    }
    std::vector<std::string> prices;
    for (const Difference& difference : best.differences.figures) {
        if (is_price(difference)) prices.push_back(effect_text(difference));
    }
    return fmt::format("Best: {}\n  {}.\n{}", printable(change_text(best.change)), joined(effects, ". "),
                       prices.empty() ? "" : "  Its price: " + joined(prices, ". ") + ".\n");
}

}  // namespace

std::string change_text(const Change& change) {
    std::vector<std::string> words = assignments_of(change.environment);
    words.insert(words.end(), change.flags.begin(), change.flags.end());
    return change.code.empty() ? joined(words, " ") : change.code;
}

Json change_json(const char* type, const Change& change) {
    Json json = Json().add("type", type).add_texts("flags", change.flags);
    Json variables;
    for (const auto& [name, value] : change.environment) variables.add(name, value);
    if (!change.environment.empty()) json.add("environment", variables);
    return json.add("code", change.code);
}

std::string tune_text(const TuneResult& result) {
    std::string text;
    for (const Trial& trial : result.trials) text += trial_text(trial, result.baseline_runs) + '\n';
    for (const std::string& note : notes_of(result)) text += printable(note) + '\n';
    const Trial* best = best_of(result.trials);
    return text + (best != nullptr ? best_text(*best) : "Nothing was better.\n");
}

std::string tune_json(const TuneResult& result) {
    std::string lines;
    for (const Trial& trial : result.trials) {
        std::vector<Json> differences;
        for (const Difference& each : trial.differences.figures) differences.push_back(difference_json({}, each));
        Json json = change_json("trial", trial.change)
                        .add("finding", trial.finding)
                        .add("verdict", verdict_of(trial))
                        .add("reason", trial.failure);
        lines += json.add("runs", trial.runs.size()).add("differences", differences).str() + '\n';
    }
    const Trial* best = best_of(result.trials);
    Json json = change_json("best", best != nullptr ? best->change : Change());
    if (best != nullptr) {
        std::vector<Json> prices;
        for (const Difference& each : best->differences.figures) {
            if (is_price(each)) prices.push_back(difference_json({}, each));
        }
        json.add("finding", best->finding).add("price", prices);
    }
    return lines + json.add_texts("notes", notes_of(result)).str() + '\n';
}

}  // namespace gctap::compare
