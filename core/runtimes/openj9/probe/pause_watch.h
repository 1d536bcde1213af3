#pragma once

#include "jvm.h"

namespace gctap::openj9 {

/// Passes on what the collector tells, with what has to be read at that very moment. The JVM makes these calls one at a
/// time. It holds locks of its own meanwhile, so nothing here may enter it.
class PauseWatch {
public:
    constexpr explicit PauseWatch(Jvm& jvm) : jvm_(jvm) {}

    /// OpenJ9 starts all of its GC threads with the JVM. Returns whether it has found any.
    bool find_gc_threads();

    void on_stanza(const Link::Use& link, std::string_view text);
    /// JVMTI's events, which come at the moments at which OpenJ9's own tracers print.
    void on_collection(const Link::Use& link, bool is_start);

    /// From any thread.
    void publish_cpu(const Link::Use& link, Moment at) const;
    bool in_pause() const { return in_logged_pause_ || in_unlogged_pause_; }

private:
    Instant at_edge(const Link::Use& link, bool is_start);
    void survey(const Link::Use& link, bool is_start);
    std::int64_t gc_cpu() const;

    static constexpr int most_gc_threads = 2048;

    Jvm& jvm_;
    pid_t gc_threads_[most_gc_threads]{};
    int gc_thread_count_ = 0;
    std::atomic<std::int64_t> mutators_gc_cpu_ = 0;  ///< that they spent on running collections
    std::int64_t own_cpu_before_ = unread;           ///< of the mutator that runs this one
    std::atomic<bool> in_logged_pause_ = false;
    std::atomic<bool> in_unlogged_pause_ = false;
    bool cycle_has_begun_ = false;  ///< and has had no pause yet
};

}  // namespace gctap::openj9
