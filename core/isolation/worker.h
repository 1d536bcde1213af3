#pragma once

#include <optional>
#include <string>

#include "system/fd.h"
#include "tracers/worker_status.h"

namespace gctap {

/// A plugin's own process, as gctap sees it. Nothing here waits for it, except to reap it.
class Worker {
public:
    /// Throws Error if no process can be made.
    Worker(const std::string& plugin, bool quiet);
    Worker(const Worker&) = delete;
    /// Kills it, with all that it has started.
    ~Worker();

    const WorkerStatus& status() const { return *reinterpret_cast<const WorkerStatus*>(memory_.get()); }

    /// Bytes for it; send() takes as many from the front as the socket has room for.
    std::string outbox;
    void send();
    /// Waits a millisecond, or less if there is room for the outbox by then.
    void pause() const;

    /// How it has ended, as in "crashed (Aborted)"; nothing while it runs.
    std::optional<std::string> ending() const;

private:
    Mapping memory_;
    Fd socket_;
    pid_t pid_ = 0;
};

/// The whole life of that process.
int run_worker();

}  // namespace gctap
