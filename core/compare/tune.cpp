#include "compare/tune.h"

#include <sys/wait.h>

#include <algorithm>

#include "compare/traced_command.h"
#include "compare/trial.h"
#include "compare/tune_report.h"
#include "compare/wording.h"
#include "system/error.h"

namespace gctap::compare {
namespace {

/// Each remedy costs several runs, and a command of many processes can give many.
constexpr std::size_t most_remedies = 6;

void say(const std::string& text) { fmt::print(stderr, "tune: {}\n", printable(text)); }

std::string with_output(const std::string& text, const TracedRun& run) {
    return run.last_lines.empty() ? text : text + "; its output ended: " + joined(run.last_lines, " | ");
}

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
        diagnose();
        add_remedies();
        for (const std::string& text : flags_.tries) add_try(text);
        if (runs_left(0) == 0) return;
        say(fmt::format("{} runs in all; the rest take about {:.0f} s", 1 + runs_left(0),
                        in_seconds(diagnosis_.elapsed) * static_cast<double>(runs_left(0))));
        for (std::size_t round = 0; round < repeats() && runs_left(round) > 0; ++round) run_round(round);
    }

    /// Judges the runs that have ended.
    TuneResult result() && {
        const auto has_runs = [](const Trial& trial) { return trial.failure.empty() && !trial.runs.empty(); };
        const double risk =
            total_risk / static_cast<double>(std::max<std::ptrdiff_t>(1, std::ranges::count_if(trials_, has_runs)));
        for (Trial& trial : trials_) {
            if (!has_runs(trial) || baseline_.empty()) continue;
            Runs before;
            for (const TracedRun& run : baseline_) before.push_back(run.of_runtime(trial.tunable->runtime));
            trial.differences = find_differences(before, trial.runs, risk);
            trial.cures_failure = trial.cures_failure && !baseline_succeeded_;
            trial.verdict = trial.cures_failure ? Verdict::better : overall_verdict(trial.differences);
        }
        return {std::move(trials_), baseline_.size(), std::move(notes_)};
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

    void diagnose() {
        say("run 1: as it is, with the doctor");
        diagnosis_ = command_.diagnose();
        if (diagnosis_.processes.empty()) {
            throw Error("{}",
                        with_output("the command " + diagnosis_.ending() + ", and ran nothing that gctap can trace",
                                    diagnosis_));
        }
        if (diagnosis_.status != 0) {
            notes_.push_back("As it is, the command " + diagnosis_.ending() +
                             ", so a trial that exits likewise is not taken to have failed.");
        }
    }

    bool ran(const Tunable& tunable) const { return diagnosis_.of_runtime(tunable.runtime).duration_ms > 0; }

    void add_trial(Trial trial) {
        if (std::ranges::count(trials_, trial.change, &Trial::change) == 0) trials_.push_back(std::move(trial));
    }

    /// For each finding, the remedy of the longest process that has one.
    void add_remedies() {
        std::vector<Measurement> processes = diagnosis_.processes;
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
                run_baseline();
            }
        }
    }

    void run_baseline() {
        TracedRun run = command_.measure({}, std::nullopt);
        baseline_succeeded_ = baseline_succeeded_ || (run.status == 0 && !run.ran_out_of_memory());
        if (run.status == diagnosis_.status && !run.processes.empty()) {
            baseline_.push_back(std::move(run));
        } else {
            notes_.push_back(with_output(
                "A run as it is was left out, since it did not end as the first did: it " + run.ending(), run));
        }
    }

    void run_trial(Trial& trial) {
        const std::string_view runtime = trial.tunable->runtime;
        const Environment environment = trial.tunable->apply(trial.change, diagnosis_.of_runtime(runtime).collectors);
        // A command that fails as it is may take far longer once it succeeds.
        const auto time_limit = diagnosis_.status == 0 ? std::optional(10 * diagnosis_.elapsed + 1min) : std::nullopt;
        const TracedRun run = command_.measure(environment, time_limit);
        const bool cures = run.status == 0 && (diagnosis_.status != 0 || diagnosis_.ran_out_of_memory());
        if (run.timed_out || WIFSIGNALED(run.status) || (run.status != 0 && run.status != diagnosis_.status)) {
            trial.failure = with_output("the command " + run.ending(), run);
        } else if (run.ran_out_of_memory()) {
            trial.failure = with_output("a process ran out of memory", run);
        } else if (const auto absent = lacking(run)) {
            trial.failure = with_output(*absent + " did not start", run);
        } else if (const std::string words = usual_closing(); !cures && !words.empty() && !command_.printed(words)) {
            trial.failure = with_output("it did not print \"" + words + "\", which ends every run as it is", run);
        } else {
            trial.cures_failure = cures && (trial.runs.empty() || trial.cures_failure);
            trial.runs.push_back(run.of_runtime(runtime));
        }
        if (!trial.failure.empty()) say("that trial failed, and is not run again");
    }

    /// What the output of every run as it is has ended with; empty if they differ. A program that catches an error and
    /// gives up can still exit with 0.
    std::string usual_closing() const {
        const std::string words = diagnosis_.closing_words();
        const auto agrees = [&](const TracedRun& run) { return run.closing_words() == words; };
        return !baseline_.empty() && std::ranges::all_of(baseline_, agrees) ? words : "";
    }

    /// The program or runtime that should have started in `run`, and did not. A runtime that refuses a flag never
    /// starts, which a script's exit status may not show.
    std::optional<std::string> lacking(const TracedRun& run) const {
        for (const Measurement& process : diagnosis_.processes) {
            const auto is_in = [&](const TracedRun& other) {
                return std::ranges::count(other.processes, process.title, &Measurement::title) > 0;
            };
            if (std::ranges::count(run.processes, process.runtime, &Measurement::runtime) == 0) return process.runtime;
            // A title can be the name of a temporary file, so it must have come back in the runs as it is.
            if (!baseline_.empty() && !is_in(run) && std::ranges::all_of(baseline_, is_in)) return process.title;
        }
        return std::nullopt;
    }

    const TuneFlags& flags_;
    std::span<const Tunable> tunables_;
    TracedCommand command_;
    TracedRun diagnosis_;
    std::vector<TracedRun> baseline_;
    bool baseline_succeeded_ = false;
    std::vector<Trial> trials_;
    std::vector<std::string> notes_;
    std::size_t started_ = 1;
};

}  // namespace

int tune(const TuneFlags& flags, std::span<const Tunable> tunables) {
    Tuner tuner(flags, tunables);
    int status = 0;
    try {
        tuner.run();
    } catch (const Interrupted& interrupted) {
        status = 128 + interrupted.signal;
    }
    TuneResult result = std::move(tuner).result();
    if (status != 0) result.notes.emplace_back("It was interrupted, so this covers only the runs that had ended.");
    fmt::print("{}", flags.format == "json" ? tune_json(result) : tune_text(result));
    if (std::fflush(stdout) != 0) throw system_failure("write to stdout");
    return status;
}

}  // namespace gctap::compare
