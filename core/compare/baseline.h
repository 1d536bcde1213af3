// The user's command as it is, by which a run with other settings is known to have failed.
#pragma once

#include <functional>

#include "compare/traced_command.h"

namespace gctap::compare {

/// Tells the user how the work goes.
void say(const std::string& text);

/// Does the runs, and gives 0, or the exit status for the signal that interrupted them.
int status_after(const std::function<void()>& runs);
inline constexpr const char* interrupted_note = "It was interrupted, so this covers only the runs that had ended.";

/// Throws Error if it cannot be written.
void print_result(const std::string& text);

class Baseline {
public:
    /// `first` is a run of `command` as it is. Throws Error if nothing in it could be traced.
    Baseline(TracedCommand& command, TracedRun first);

    const TracedRun& first() const { return first_; }

    /// The later runs as it is, which ended as the first did.
    const std::vector<TracedRun>& runs() const { return runs_; }
    bool has_succeeded() const { return has_succeeded_; }
    const std::vector<std::string>& notes() const { return notes_; }

    void run_again();

    struct Attempt {
        TracedRun run;
        std::string failure;  ///< empty if it did its work
        bool cures = false;   ///< it succeeded, and the first run had not
    };

    /// A run that outlasts `patience` is stopped.
    Attempt attempt(const Tunable& tunable, const Change& change, std::optional<Ns> patience = std::nullopt);

private:
    std::string usual_closing() const;
    std::optional<std::string> lacking(const TracedRun& run) const;

    TracedCommand& command_;
    TracedRun first_;
    std::vector<TracedRun> runs_;
    bool has_succeeded_ = false;
    std::vector<std::string> notes_;
};

}  // namespace gctap::compare
