#pragma once

#include "gc_clock.h"
#include "java_threads.h"
#include "jvm.h"
#include "runtimes/shared/jvmti/allocation_sampler.h"

namespace gctap::hotspot {

/// The probe's work inside a pause, on the VM thread. It may not call the JVM or wait, and the program pays for each
/// microsecond of it.
class PauseWatch {
public:
    constexpr PauseWatch(const Jvm& jvm, const JavaThreads& threads, AllocationSampler& sampler)
        : jvm_(jvm), threads_(threads), sampler_(sampler) {}

    /// ZGC's and Shenandoah's pauses are no longer than the readings, which wait until after them unless they cannot.
    bool reads_inside_pauses(const Link::Use& link) const {
        return collects_in_pauses(jvm_.collector) || link.wants_depth();
    }

    void start(const Link::Use& link);
    /// For a pause that is noticed only at its finish, when its heap can no longer be read as it was.
    static void start_at(const Link::Use& link, std::int64_t time);
    void finish(const Link::Use& link, PauseFacts facts = {});
    /// In place of a start and a finish, for a pause that ended at `time` and has left the heap's use as it was.
    /// Threads and regions are read only if the world still `is_stopped`.
    void read_once(const Link::Use& link, std::int64_t time, bool is_stopped);

    /// These three are for other threads.
    void send_regions_at_exit(const Link::Use& link) { send_regions(link, gctap_now(), true); }
    void look_for_gc_threads();
    /// The parent may reap this process before gctap can read its clock.
    static void send_cpu_at_exit(const Link::Use& link);

    std::int64_t pauses() const { return pauses_; }

private:
    void send_regions(const Link::Use& link, std::int64_t time, bool at_exit);
    bool reads_each_thread(const Link::Use& link) const;
    void send_thread_bytes(const Link::Use& link, std::int64_t time);
    void send_cpu(const Link::Use& link, std::int64_t time, std::int64_t gc_cpu) const;
    void read_cpu_at_start(Edge& edge);
    void read_cpu_at_finish(const Link::Use& link, Edge& edge);

    const Jvm& jvm_;
    const JavaThreads& threads_;
    AllocationSampler& sampler_;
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
