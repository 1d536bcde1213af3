#pragma once

#include "gc_clock.h"
#include "records.h"
#include "runtimes/shared/jvmti/link.h"

namespace gctap::hotspot {

/// Works out what the collector waited for in each stop, from the kernel's account of the VM thread and of the workers
/// that run only in stops. As they sleep between stops, one reading after each stop is enough.
class StopWaits {
public:
    /// Why the kernel's account cannot be read, or "".
    static const char* why_not();

    /// On the probe's thread.
    void follow(bool wanted);

    /// On the VM thread, when the program runs again.
    void send(const Link::Use& link, std::int64_t stop_ns, std::int64_t time_to_stop_ns);

private:
    struct Account {
        std::int64_t ran = 0;
        std::int64_t waited = 0;
    };

    static bool read(pid_t tid, Account& account);

    GcClock threads_;
    Account accounts_[GcClock::capacity]{};
    std::int64_t threads_at_search_ = 0;
    TimeBudget searches_;
    std::atomic<bool> has_baseline_ = false;
};

}  // namespace gctap::hotspot
