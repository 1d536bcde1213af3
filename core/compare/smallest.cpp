#include "compare/smallest.h"

#include <algorithm>
#include <cmath>

#include "compare/baseline.h"
#include "compare/smallest_report.h"
#include "compare/tune_report.h"
#include "compare/wording.h"
#include "system/error.h"

namespace gctap::compare {
namespace {

/// A run that takes this much longer than the command as it is misses the goal. Less time than this is only noise.
constexpr double most_slowdown = 0.1;
constexpr double least_slowdown_ms = 100;
constexpr std::size_t most_runs_as_it_is = 3;  // after the first

std::optional<double> value_of(const Measurement& measurement, std::string_view figure) {
    const auto found = measurement.values.find(figure);
    return found != measurement.values.end() ? std::optional(found->second) : std::nullopt;
}

double peak_of(const Measurement& process) { return value_of(process, "max_resident_bytes").value_or(0); }

/// A process that is too short to be read has at most the peak that the kernel gave for the largest.
double resident_at_once(const TracedRun& run) {
    auto most = static_cast<double>(run.max_resident_bytes);
    for (const Measurement& latest : run.processes) {
        double sum = 0;
        for (const Measurement& other : run.processes) {
            if (other.began_ms <= latest.began_ms && latest.began_ms < other.began_ms + other.duration_ms)
                sum += peak_of(other);
        }
        most = std::max(most, sum);
    }
    return most;
}

RunCost cost_of(const TracedRun& run, std::string_view runtime) {
    const Measurement all = run.of_runtime(runtime);
    auto stopped = value_of(all, "stopped_percent");
    if (!stopped) stopped = value_of(all, "paused_percent");
    // A concurrent collector that runs short of room stalls threads, and stops nothing.
    if (stopped) *stopped += value_of(all, "stall_percent").value_or(0);
    return {stopped, value_of(all, "pause_max_ms").value_or(0), in_ms(run.elapsed), resident_at_once(run)};
}

/// Each figure's median.
RunCost middle_of(std::vector<RunCost> costs) {
    const auto median = [&](auto figure) {
        std::ranges::sort(costs, {}, figure);
        return costs[costs.size() / 2].*figure;
    };
    return {median(&RunCost::stopped_percent), median(&RunCost::longest_pause_ms), median(&RunCost::elapsed_ms),
            median(&RunCost::resident_bytes)};
}

class Shrinker {
public:
    Shrinker(const TuneFlags& flags, std::span<const Tunable> tunables)
        : flags_(flags), tunables_(tunables), command_(flags.command) {
        result_.goal = fmt::format("at most {:g}% stopped", flags.max_stopped_percent);
        if (flags.max_pause) result_.goal += ", and no pause over " + duration_text(*flags.max_pause);
    }

    void run() {
        say(fmt::format("run 1: as it is, to predict the size; about {} more follow", 6 + flags_.runs));
        Baseline& baseline = baseline_.emplace(command_, command_.predict(flags_.max_stopped_percent));
        result_.all_runs = 1;
        choose_process(baseline.first());
        if (!baseline.first().ran_out_of_memory()) measure_as_it_is(baseline);
        SizeSearch& search = search_.emplace(sizes(), start(), flags_.runs);
        while (const auto bytes = search.next()) {
            const HeapSize& size = size_of(*bytes);
            say(fmt::format("run {}: {}", result_.all_runs + 1, change_text(size.settings)));
            ++result_.all_runs;
            const SizedRun& run = result_.runs.emplace_back(run_at(baseline, size));
            say("  " + outcome_text(run));
            search.add(*bytes, run.fit);
        }
        if (!search.best()) explain_missed_goal();
    }

    SmallestResult result() && {
        if (baseline_)
            result_.notes.insert(result_.notes.begin(), baseline_->notes().begin(), baseline_->notes().end());
        if (const auto bytes = search_ ? search_->best() : std::nullopt) result_.best = best_at(*search_, *bytes);
        return std::move(result_);
    }

private:
    /// Every process of its runtime gets the size, so the one that needs most decides.
    void choose_process(const TracedRun& run) {
        const Measurement* chosen = nullptr;
        const auto rank = [](const Measurement& each) { return std::pair(!each.sizing.sizes.empty(), peak_of(each)); };
        for (const Measurement& process : run.processes) {
            if (chosen == nullptr || rank(process) > rank(*chosen)) chosen = &process;
        }
        sizing_ = chosen->sizing;
        const auto tunable = std::ranges::find(tunables_, chosen->runtime, &Tunable::runtime);
        if (sizing_.sizes.empty() || tunable == tunables_.end())
            throw Error("there is no heap size to try for {}. {}", printable(chosen->runtime),
                        printable(sizing_.refusal));
        tunable_ = &*tunable;
        result_.today_bytes = sizing_.today_bytes;
        peak_bytes_ = peak_of(*chosen);
        if (std::ranges::count(run.processes, chosen->runtime, &Measurement::runtime) > 1)
            result_.notes.push_back(fmt::format("Each {} process of the command got the same size.", chosen->runtime));
        if (!sizing_.refusal.empty()) say("the size could not be predicted, so it is searched for. " + sizing_.refusal);
    }

    /// The first run was with cold caches and with samples, so the next is the fairer one.
    void measure_as_it_is(Baseline& baseline) {
        say("run 2: as it is");
        baseline.run_again();
        ++result_.all_runs;
        result_.as_it_is =
            cost_of(baseline.runs().empty() ? baseline.first() : baseline.runs().front(), tunable_->runtime);
        slowest_ms_ = result_.as_it_is->elapsed_ms;
    }

    std::vector<std::int64_t> sizes() const {
        std::vector<std::int64_t> all;
        for (const HeapSize& size : sizing_.sizes) all.push_back(size.bytes);
        return all;
    }

    std::int64_t start() const {
        const auto in_use = static_cast<std::int64_t>(peak_bytes_);
        if (!result_.as_it_is) return 2 * sizing_.today_bytes.value_or(in_use);
        return sizing_.predicted_bytes.value_or(std::min(sizing_.today_bytes.value_or(in_use), in_use) / 2);
    }

    const HeapSize& size_of(std::int64_t bytes) const {
        return *std::ranges::find(sizing_.sizes, bytes, &HeapSize::bytes);
    }

    SizedRun run_at(Baseline& baseline, const HeapSize& size) {
        // A heap that is nearly full can make a run take for ever, and it has missed the goal long before.
        const auto patience = result_.as_it_is ? std::optional(2 * baseline.first().elapsed + 10s) : std::nullopt;
        const Baseline::Attempt attempt = baseline.attempt(*tunable_, size.settings, patience);
        if (!attempt.failure.empty()) return {size, Fit::fails, attempt.failure};
        const RunCost cost = cost_of(attempt.run, tunable_->runtime);
        std::string reason = why_stopped_too_much(cost);
        if (reason.empty() && is_slower(cost)) check_speed(baseline);
        if (reason.empty() && is_slower(cost))
            reason = fmt::format("{:.0f}% slower", 100 * (cost.elapsed_ms / slowest_ms_ - 1));
        return {size, reason.empty() ? Fit::meets : Fit::misses, reason, cost};
    }

    std::string why_stopped_too_much(const RunCost& cost) const {
        if (!cost.stopped_percent) return "its pauses are unknown";
        if (*cost.stopped_percent > flags_.max_stopped_percent) return "stopped too much";
        if (flags_.max_pause && cost.longest_pause_ms > in_ms(*flags_.max_pause)) return "a pause is too long";
        return "";
    }

    /// Runs as it is differ too, so only a run that is slower than all of them is slower.
    bool is_slower(const RunCost& cost) const {
        return slowest_ms_ > 0 &&
               cost.elapsed_ms - slowest_ms_ > std::max(most_slowdown * slowest_ms_, least_slowdown_ms);
    }

    /// It may be the machine that has slowed down, and not the heap.
    void check_speed(Baseline& baseline) {
        const std::size_t runs = baseline.runs().size();
        if (runs == 0 || runs >= most_runs_as_it_is) return;
        say(fmt::format("run {}: as it is, since that run was slower", ++result_.all_runs));
        baseline.run_again();
        if (search_) search_->add_other_runs(1);
        std::vector<RunCost> costs;
        for (const TracedRun& run : baseline.runs()) costs.push_back(cost_of(run, tunable_->runtime));
        slowest_ms_ = std::max(slowest_ms_, costs.back().elapsed_ms);
        result_.as_it_is = middle_of(costs);
    }

    void explain_missed_goal() {
        if (std::ranges::any_of(result_.runs, [](const SizedRun& run) { return run.reason.ends_with("% slower"); }))
            result_.notes.emplace_back(
                "A run that is over 10% slower misses the goal too. If the machine was busy, try again on a quiet "
                "one.");
        double least = result_.as_it_is.value_or(RunCost()).stopped_percent.value_or(INFINITY);
        for (const SizedRun& run : result_.runs) least = std::min(least, run.cost.stopped_percent.value_or(least));
        if (least <= flags_.max_stopped_percent || std::isinf(least)) return;
        result_.notes.push_back(
            fmt::format("At best it was stopped for {:.1f}%. To find the smallest heap that is about as good, give "
                        "--max-stopped {:.0f}.",
                        least, std::ceil(least * 1.25)));
    }

    SmallestResult::Best best_at(const SizeSearch& search, std::int64_t bytes) const {
        SmallestResult::Best best{.size = size_of(bytes),
                                  .is_confirmed = search.is_confirmed(bytes),
                                  .passed_bytes = search.smallest_passed().value_or(bytes),
                                  .failed_bytes = search.largest_failed()};
        std::vector<RunCost> costs;
        double most = 0;
        for (const SizedRun& run : result_.runs) {
            if (run.size.bytes > bytes || run.fit == Fit::fails) continue;
            if (run.size.bytes == bytes) costs.push_back(run.cost);
            most = std::max(most, run.cost.resident_bytes + static_cast<double>(bytes - run.size.bytes));
        }
        if (!costs.empty()) best.cost = middle_of(costs);
        best.runs = costs.size();
        // The runs may have left a part of the heap untouched, which the prediction counts.
        constexpr std::int64_t step = 16 << 20;
        best.memory_limit_bytes = std::max((static_cast<std::int64_t>(most / 0.9) / step + 1) * step,
                                           best.size.memory_limit_bytes.value_or(0));
        return best;
    }

    const TuneFlags& flags_;
    std::span<const Tunable> tunables_;
    TracedCommand command_;
    std::optional<Baseline> baseline_;
    const Tunable* tunable_ = nullptr;
    Sizing sizing_;
    double peak_bytes_ = 0;
    double slowest_ms_ = 0;  // of the runs as it is; 0 if it fails
    std::optional<SizeSearch> search_;
    SmallestResult result_;
};

}  // namespace

int tune_smallest(const TuneFlags& flags, std::span<const Tunable> tunables) {
    Shrinker shrinker(flags, tunables);
    const int status = status_after([&] { shrinker.run(); });
    SmallestResult result = std::move(shrinker).result();
    result.was_interrupted = status != 0;
    if (status != 0) result.notes.emplace_back(interrupted_note);
    print_result(flags.format == "json" ? smallest_json(result) : smallest_text(result));
    return status;
}

}  // namespace gctap::compare
