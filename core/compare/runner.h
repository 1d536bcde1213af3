// Runs gctap itself, one process at a time, with a private folder for what it writes.
#pragma once

#include <csignal>
#include <optional>

#include "compare/tuning.h"
#include "system/clock.h"

namespace gctap::compare {

/// Thrown once the user has asked us to stop, and the child is gone.
struct Interrupted {
    int signal;
};

struct Outcome {
    int status = 0;  ///< as wait() gives it
    bool timed_out = false;
    Ns elapsed{};
    Ns cpu{};                             ///< of the child, and of all that it waited for
    std::int64_t max_resident_bytes = 0;  ///< of the largest of these
};

/// Holds back the signals that end a program for as long as it lives, so that its folder is always removed.
class Runner {
public:
    Runner();
    ~Runner();
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;

    struct Job {
        std::vector<std::string> arguments;
        std::string output = "stdout";  ///< names in the folder, which may be equal
        std::string errors = "stderr";
        bool has_input = true;  ///< whether it gets our stdin
        Environment environment;
        std::optional<Ns> time_limit;
    };

    /// Ends whatever the job leaves running.
    Outcome run(const Job& job);

    std::string path(std::string_view name) const { return folder_ + "/" + std::string(name); }

private:
    [[noreturn]] void become(const Job& job) const;
    /// Returns 0 on a timeout.
    int next_signal(std::optional<Ns> deadline) const;
    void stop(pid_t child, int signal) const;
    /// Returns a signal by which the user asked us to stop meanwhile, or 0.
    int end_orphans() const;

    std::string program_;
    std::string folder_;
    std::set<pid_t> inherited_;  // the children of a shell that became this process
    sigset_t signals_{};
    sigset_t given_mask_{};
    sighandler_t child_handler_;
};

}  // namespace gctap::compare
