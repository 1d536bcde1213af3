#include "compare/smallest_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "compare/tune_report.h"
#include "compare/wording.h"

namespace gctap::compare {
namespace {

std::string bytes_text(std::int64_t bytes) { return size_text(static_cast<double>(bytes)); }
std::string time_text(double milliseconds) { return value_text("ms", milliseconds); }

std::string stopped_text(const RunCost& cost) {
    return cost.stopped_percent ? fixed(*cost.stopped_percent, 1) + "%" : "unknown";
}

std::string_view name_of(Fit fit) { return fit == Fit::meets ? "meets" : fit == Fit::misses ? "misses" : "failed"; }

std::string table_of(const SmallestResult& result) {
    const auto row = [](std::string_view heap, const RunCost& cost, std::string_view verdict) {
        return fmt::format("  {:>10} {:>8} {:>10} {:>10} {:>10}  {}\n", heap, stopped_text(cost),
                           time_text(cost.longest_pause_ms), time_text(cost.elapsed_ms), size_text(cost.resident_bytes),
                           verdict);
    };
    std::string text =
        fmt::format("  {:>10} {:>8} {:>10} {:>10} {:>10}\n", "heap", "stopped", "longest", "elapsed", "resident");
    std::vector<SizedRun> runs = result.runs;
    std::ranges::stable_sort(runs, {}, [](const SizedRun& run) { return run.size.bytes; });
    for (const SizedRun& run : runs) {
        const std::string heap = bytes_text(run.size.bytes);
        text += run.fit == Fit::fails ? fmt::format("  {:>10}  failed: {}\n", heap, printable(run.reason))
                                      : row(heap, run.cost, run.fit == Fit::meets ? "meets the goal" : run.reason);
    }
    return result.as_it_is
               ? text + row(result.today_bytes ? bytes_text(*result.today_bytes) : "", *result.as_it_is, "as it is")
               : text;
}

std::string change_of(const std::string& before, const std::string& after) { return before + " to " + after; }

std::string margin_text(const SmallestResult::Best& best) {
    const auto above = [&](std::int64_t bytes) {
        return fmt::format("{:.0f}% above {}",
                           100 * static_cast<double>(best.size.bytes - bytes) / static_cast<double>(bytes),
                           bytes_text(bytes));
    };
    const std::string passed = above(best.passed_bytes) + ", at which it still got through its work";
    return best.failed_bytes ? above(*best.failed_bytes) + ", at which it failed, and " + passed
                             : passed + "; it failed at no size that was tried";
}

std::string best_text(const SmallestResult& result, const SmallestResult::Best& best) {
    std::string text = fmt::format("Best: {}\n", printable(change_text(best.size.settings)));
    text +=
        best.is_confirmed
            ? fmt::format("  It meets the goal of {}, in {} at that size.\n", result.goal, counted(best.runs, "run"))
            : fmt::format("  It is the best so far for the goal of {}, and is not confirmed.\n", result.goal);
    text +=
        fmt::format("  Margin: {}.\n  Container limit: {}.\n", margin_text(best), bytes_text(best.memory_limit_bytes));
    if (!result.as_it_is || !best.cost) return text;
    const RunCost& before = *result.as_it_is;
    const RunCost& after = *best.cost;
    std::vector<std::string> memory;
    if (result.today_bytes)
        memory.push_back("the heap, " + change_of(bytes_text(*result.today_bytes), bytes_text(best.size.bytes)));
    memory.push_back("resident memory, " +
                     change_of(size_text(before.resident_bytes), size_text(after.resident_bytes)));
    const double saved = 1 - after.resident_bytes / std::max(before.resident_bytes, 1.0);
    text += fmt::format("  Saving: {}; {}.\n", saved >= 0.01 ? fixed(100 * saved, 0) + "% of its memory" : "none",
                        joined(memory, "; "));
    return text + fmt::format("  Price: stopped {}; longest pause {}; elapsed time {}.\n",
                              change_of(stopped_text(before), stopped_text(after)),
                              change_of(time_text(before.longest_pause_ms), time_text(after.longest_pause_ms)),
                              change_of(time_text(before.elapsed_ms), time_text(after.elapsed_ms)));
}

Json cost_json(Json json, const RunCost& cost) {
    json.add("stopped_percent", cost.stopped_percent).add("pause_max_ms", cost.longest_pause_ms);
    return json.add("elapsed_ms", cost.elapsed_ms).add("max_resident_bytes", std::llround(cost.resident_bytes));
}

}  // namespace

std::string outcome_text(const SizedRun& run) {
    if (run.fit == Fit::fails) return "failed: " + run.reason;
    return fmt::format("{} stopped, pauses of up to {}, {}: {}", stopped_text(run.cost),
                       time_text(run.cost.longest_pause_ms), time_text(run.cost.elapsed_ms),
                       run.fit == Fit::meets ? "meets the goal" : run.reason);
}

std::string smallest_text(const SmallestResult& result) {
    std::string text = result.runs.empty() ? "" : table_of(result) + '\n';
    for (const std::string& note : result.notes) text += printable(note) + '\n';
    if (!result.best && result.was_interrupted) return text + "No size had met the goal by then.\n";
    return text + (result.best ? best_text(result, *result.best)
                               : fmt::format("No heap size was found that meets the goal of {}.\n", result.goal));
}

std::string smallest_json(const SmallestResult& result) {
    std::string lines;
    for (const SizedRun& run : result.runs) {
        Json json = change_json("size_trial", run.size.settings).add("heap_bytes", run.size.bytes);
        json.add("verdict", name_of(run.fit))
            .add("reason", run.reason)
            .add("predicted_percent", run.size.stopped_percent);
        lines += (run.fit == Fit::fails ? json : cost_json(json, run.cost)).str() + '\n';
    }
    Json json = change_json("best", result.best ? result.best->size.settings : Change());
    if (const auto& best = result.best) {
        json.add("heap_bytes", best->size.bytes).add("memory_limit_bytes", best->memory_limit_bytes);
        json.add("confirmed", best->is_confirmed).add("passed_bytes", best->passed_bytes);
        json.add("failed_bytes", best->failed_bytes);
        if (best->cost) json = cost_json(json, *best->cost);
    }
    if (result.as_it_is) json.add("before", cost_json(Json().add("heap_bytes", result.today_bytes), *result.as_it_is));
    return lines + json.add("runs", result.all_runs).add_texts("notes", result.notes).str() + '\n';
}

}  // namespace gctap::compare
