#include "compare/baseline.h"

#include <sys/wait.h>

#include <algorithm>

#include "compare/wording.h"
#include "system/error.h"

namespace gctap::compare {
namespace {

std::string with_output(const std::string& text, const TracedRun& run) {
    return run.last_lines.empty() ? text : text + "; its output ended: " + joined(run.last_lines, " | ");
}

}  // namespace

void say(const std::string& text) { fmt::print(stderr, "tune: {}\n", printable(text)); }

int status_after(const std::function<void()>& runs) {
    try {
        runs();
        return 0;
    } catch (const Interrupted& interrupted) {
        return 128 + interrupted.signal;
    }
}

void print_result(const std::string& text) {
    fmt::print("{}", text);
    if (std::fflush(stdout) != 0) throw system_failure("write to stdout");
}

Baseline::Baseline(TracedCommand& command, TracedRun first) : command_(command), first_(std::move(first)) {
    if (first_.processes.empty()) {
        throw Error("{}",
                    with_output("the command " + first_.ending() + ", and ran nothing that gctap can trace", first_));
    }
    if (first_.status != 0) {
        notes_.push_back("As it is, the command " + first_.ending() +
                         ", so a trial that exits likewise is not taken to have failed.");
    }
}

void Baseline::run_again() {
    TracedRun run = command_.measure({}, std::nullopt);
    has_succeeded_ = has_succeeded_ || (run.status == 0 && !run.ran_out_of_memory());
    if (run.status == first_.status && !run.processes.empty()) {
        runs_.push_back(std::move(run));
    } else {
        notes_.push_back(
            with_output("A run as it is was left out, since it did not end as the first did: it " + run.ending(), run));
    }
}

Baseline::Attempt Baseline::attempt(const Tunable& tunable, const Change& change, std::optional<Ns> patience) {
    const Environment environment = tunable.apply(change, first_.of_runtime(tunable.runtime).collectors);
    // A command that fails as it is may take far longer once it succeeds.
    const auto time_limit =
        first_.status == 0 ? std::optional(patience.value_or(10 * first_.elapsed + 1min)) : std::nullopt;
    Attempt attempt{command_.measure(environment, time_limit)};
    const TracedRun& run = attempt.run;
    attempt.cures = run.status == 0 && (first_.status != 0 || first_.ran_out_of_memory());
    if (run.timed_out || WIFSIGNALED(run.status) || (run.status != 0 && run.status != first_.status)) {
        attempt.failure = with_output("the command " + run.ending(), run);
    } else if (run.ran_out_of_memory()) {
        attempt.failure = with_output("a process ran out of memory", run);
    } else if (const auto absent = lacking(run)) {
        attempt.failure = with_output(*absent + " did not start", run);
    } else if (const std::string words = usual_closing();
               !attempt.cures && !words.empty() && !command_.printed(words)) {
        attempt.failure = with_output("it did not print \"" + words + "\", which ends every run as it is", run);
    }
    return attempt;
}

/// What the output of every run as it is has ended with; empty if they differ. A program that catches an error and
/// gives up can still exit with 0.
std::string Baseline::usual_closing() const {
    const std::string words = first_.closing_words();
    const auto agrees = [&](const TracedRun& run) { return run.closing_words() == words; };
    return !runs_.empty() && std::ranges::all_of(runs_, agrees) ? words : "";
}

/// The program or runtime that should have started in `run`, and did not. A runtime that refuses a flag never
/// starts, which a script's exit status may not show.
std::optional<std::string> Baseline::lacking(const TracedRun& run) const {
    for (const Measurement& process : first_.processes) {
        const auto is_in = [&](const TracedRun& other) {
            return std::ranges::count(other.processes, process.title, &Measurement::title) > 0;
        };
        if (std::ranges::count(run.processes, process.runtime, &Measurement::runtime) == 0) return process.runtime;
        // A title can be the name of a temporary file, so it must have come back in the runs as it is.
        if (!runs_.empty() && !is_in(run) && std::ranges::all_of(runs_, is_in)) return process.title;
    }
    return std::nullopt;
}

}  // namespace gctap::compare
