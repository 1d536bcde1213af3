// The user's command, run under `gctap run` as often as `gctap tune` needs.
#pragma once

#include "compare/differences.h"
#include "compare/runner.h"

namespace gctap::compare {

struct TracedRun : Outcome {
    std::vector<Measurement> processes;
    std::vector<std::string> last_lines;  ///< of its output

    /// "exited with status 1"
    std::string ending() const;
    bool ran_out_of_memory() const;
    /// The first words without a digit in the program's last line, such as "BUILD SUCCESSFUL in".
    std::string closing_words() const;
    /// The processes of this runtime as one, with what the whole command took.
    Measurement of_runtime(std::string_view runtime) const;
};

class TracedCommand {
public:
    explicit TracedCommand(std::vector<std::string> command);

    /// Runs it with the doctor, and all the evidence that the doctor wants.
    TracedRun diagnose();

    /// Runs it as it is, and has `sizing` list every size that may be tried.
    TracedRun predict(double max_stopped_percent);

    /// Runs it with cheap tracing, so that gctap's own cost does not decide a trial.
    TracedRun measure(const Environment& environment, std::optional<Ns> time_limit);

    /// Whether the last run's output has these words, with any white space between them.
    bool printed(const std::string& words) const;

private:
    TracedRun run(std::vector<std::string> flags, const Environment& environment, std::optional<Ns> time_limit);

    Runner runner_;
    std::vector<std::string> command_;
    std::optional<off_t> input_start_;  // if stdin is a file, which every run reads from here
};

}  // namespace gctap::compare
