#pragma once

#include "gc_clock.h"
#include "java_threads.h"
#include "jvm.h"

namespace gctap::hotspot {

/// The probe's work inside a pause, on the VM thread. It may not call the JVM or wait, and the program pays for each
/// microsecond of it.
class PauseWatch {
public:
    constexpr PauseWatch(const Jvm& jvm, const JavaThreads& threads) : jvm_(jvm), threads_(threads) {}

    void start(const Link::Use& link);
    /// For a pause that is noticed only at its finish, when its heap can no longer be read as it was.
    static void start_at(const Link::Use& link, std::int64_t time);
    void finish(const Link::Use& link, PauseFacts facts = {});

    /// These three are for other threads.
    void send_regions_at_exit(const Link::Use& link) { send_regions(link, gctap_now(), true); }
    void look_for_gc_threads();
    /// The parent may reap this process before gctap can read its clock.
    static void send_cpu_at_exit(const Link::Use& link);

    std::int64_t pauses() const { return pauses_; }

private:
    void send_regions(const Link::Use& link, std::int64_t time, bool at_exit);
    void read_cpu_at_start(Edge& edge);
    void read_cpu_at_finish(const Link::Use& link, Edge& edge);

    const Jvm& jvm_;
    const JavaThreads& threads_;
    GcClock gc_clock_;
    TimeBudget thread_walks_;
    TimeBudget thread_searches_;
    std::int64_t safepoints_ = unread;
    std::int64_t threads_at_start_ = 0;
    std::int64_t threads_at_search_ = 0;
    bool search_again_ = false;
    std::atomic<std::int64_t> pauses_ = 0;
    std::atomic<bool> listing_ = false;
};

}  // namespace gctap::hotspot
