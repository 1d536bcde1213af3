#include "compare/tune.h"

#include <algorithm>

#include "compare/baseline.h"
#include "compare/smallest.h"
#include "compare/trial.h"
#include "compare/tune_report.h"
#include "compare/wording.h"
#include "system/error.h"

namespace gctap::compare {
namespace {

/// Each remedy costs several runs, and a command of many processes can give many.
constexpr std::size_t most_remedies = 6;

class Tuner {
public:
    Tuner(const TuneFlags& flags, std::span<const Tunable> tunables)
        : flags_(flags), tunables_(tunables), command_(flags.command) {}

    void run() {
        for (const std::string& text : flags_.tries) require_known_form(text);
        const std::size_t tries = flags_.tries.size();
        say(tries == 0
                ? fmt::format("1 run to diagnose; then, if there is a remedy, {} as it is and {} with each remedy",
                              counted(repeats(), "run"), repeats())
                : fmt::format("{} runs, and {} more for each remedy that the first one finds",
                              1 + repeats() * (tries + 1), repeats()));
        say("run 1: as it is, with the doctor");
        baseline_.emplace(command_, command_.diagnose());
        add_remedies();
        for (const std::string& text : flags_.tries) add_try(text);
        if (runs_left(0) == 0) return;
        say(fmt::format("{} runs in all; the rest take about {:.0f} s", 1 + runs_left(0),
                        in_seconds(baseline_->first().elapsed) * static_cast<double>(runs_left(0))));
        for (std::size_t round = 0; round < repeats() && runs_left(round) > 0; ++round) run_round(round);
    }

    /// Judges the runs that have ended.
    TuneResult result() && {
        if (!baseline_) return {};
        const auto has_runs = [](const Trial& trial) { return trial.failure.empty() && !trial.runs.empty(); };
        const double risk =
            total_risk / static_cast<double>(std::max<std::ptrdiff_t>(1, std::ranges::count_if(trials_, has_runs)));
        for (Trial& trial : trials_) {
            if (!has_runs(trial) || baseline_->runs().empty()) continue;
            Runs before;
            for (const TracedRun& run : baseline_->runs()) before.push_back(run.of_runtime(trial.tunable->runtime));
            trial.differences = find_differences(before, trial.runs, risk);
            trial.cures_failure = trial.cures_failure && !baseline_->has_succeeded();
            trial.verdict = trial.cures_failure ? Verdict::better : overall_verdict(trial.differences);
        }
        notes_.insert(notes_.begin(), baseline_->notes().begin(), baseline_->notes().end());
        return {std::move(trials_), baseline_->runs().size(), std::move(notes_)};
    }

private:
    std::size_t repeats() const { return static_cast<std::size_t>(flags_.runs); }

    /// From the start of this round.
    std::size_t runs_left(std::size_t round) const {
        const std::size_t live =
            std::ranges::count_if(trials_, [](const Trial& trial) { return trial.failure.empty(); });
        return live == 0 ? 0 : (live + 1) * (repeats() - round);
    }

    void require_known_form(const std::string& text) const {
        if (std::ranges::any_of(tunables_, [&](const Tunable& each) { return each.read(text) != Change{}; })) return;
        throw Error(
            "--try \"{}\" is not a runtime's flags, such as -Xmn64m, nor its variables, such as "
            "RUBY_GC_MALLOC_LIMIT=64000000, nor code, such as gc.set_threshold(9000)",
            text);
    }

    bool ran(const Tunable& tunable) const { return baseline_->first().of_runtime(tunable.runtime).duration_ms > 0; }

    void add_trial(Trial trial) {
        if (std::ranges::count(trials_, trial.change, &Trial::change) == 0) trials_.push_back(std::move(trial));
    }

    /// For each finding, the remedy of the longest process that has one.
    void add_remedies() {
        std::vector<Measurement> processes = baseline_->first().processes;
        std::ranges::stable_sort(processes, std::greater(), &Measurement::duration_ms);
        std::set<std::pair<std::string, std::string>> covered;
        std::set<std::string> findings;
        for (const Measurement& process : processes) {
            const auto tunable = std::ranges::find(tunables_, process.runtime, &Tunable::runtime);
            std::vector<std::pair<std::string, Finding>> ranked(process.findings.begin(), process.findings.end());
            std::ranges::sort(ranked, {}, [](const auto& each) { return each.second.rank; });
            for (const auto& [name, finding] : ranked) {
                findings.insert(name);
                if (finding.remedy == Change{} || tunable == tunables_.end() || trials_.size() == most_remedies)
                    continue;
                if (covered.emplace(process.runtime, name).second) add_trial({finding.remedy, name, &*tunable});
            }
        }
        const std::string found = findings.empty() ? "nothing" : joined({findings.begin(), findings.end()}, ", ");
        if (trials_.empty()) {
            notes_.push_back("The doctor found " + found +
                             (findings.empty() ? "." : ", and no remedy that can be tried."));
        } else {
            say("the doctor found " + found);
        }
    }

    void add_try(const std::string& text) {
        Trial trial;
        for (const Tunable& tunable : tunables_) {
            const Change change = tunable.read(text);
            if (change == Change{}) continue;
            if (ran(tunable)) return add_trial({change, "", &tunable});
            trial.change = change;
            trial.failure = fmt::format("it is for {}, which the command did not run", tunable.runtime);
        }
        add_trial(trial);
    }

    /// Each round begins one place later, so that no trial always runs first, or always last.
    void run_round(std::size_t round) {
        std::vector<Trial*> order{nullptr};
        for (Trial& trial : trials_) {
            if (trial.failure.empty()) order.push_back(&trial);
        }
        std::rotate(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(round % order.size()), order.end());
        const std::size_t total = started_ + runs_left(round);
        for (Trial* trial : order) {
            say(fmt::format("run {} of {}: {}", ++started_, total, trial ? change_text(trial->change) : "as it is"));
            if (trial != nullptr) {
                run_trial(*trial);
            } else {
                baseline_->run_again();
            }
        }
    }

    void run_trial(Trial& trial) {
        const Baseline::Attempt attempt = baseline_->attempt(*trial.tunable, trial.change);
        trial.failure = attempt.failure;
        if (!trial.failure.empty()) return say("that trial failed, and is not run again");
        trial.cures_failure = attempt.cures && (trial.runs.empty() || trial.cures_failure);
        trial.runs.push_back(attempt.run.of_runtime(trial.tunable->runtime));
    }

    const TuneFlags& flags_;
    std::span<const Tunable> tunables_;
    TracedCommand command_;
    std::optional<Baseline> baseline_;
    std::vector<Trial> trials_;
    std::vector<std::string> notes_;
    std::size_t started_ = 1;
};

}  // namespace

int tune(const TuneFlags& flags, std::span<const Tunable> tunables) {
    if (flags.smallest) return tune_smallest(flags, tunables);
    Tuner tuner(flags, tunables);
    const int status = status_after([&] { tuner.run(); });
    TuneResult result = std::move(tuner).result();
    if (status != 0) result.notes.emplace_back(interrupted_note);
    print_result(flags.format == "json" ? tune_json(result) : tune_text(result));
    return status;
}

}  // namespace gctap::compare
