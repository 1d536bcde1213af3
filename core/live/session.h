#pragma once

#include "events/old_events.h"
#include "live/adapter.h"
#include "live/effort.h"
#include "live/feed.h"
#include "live/loop.h"
#include "output/console.h"

namespace gctap {

/// One traced process, from its probe's hello to its end.
class Session {
public:
    struct Services {
        Loop& loop;
        Bus& bus;
        Console& console;
        bool stats = false;  ///< say what work each process caused
        Effort effort;
        Feed::Lookup feed_of;  ///< the server sets this
    };

    /// `adapt` is null for a source that needs no adapter. `own_ring` is given if the process has made its ring.
    /// Throws Error if there can be no ring.
    Session(const Services& services, pid_t pid, std::int64_t id, Adapter::Make adapt,
            const std::optional<Fd>& own_ring = {});

    RingReader& ring() { return ring_; }
    const Process& process() const { return process_; }
    const Feed& feed() const { return feed_; }
    /// Adds an event that did not come from the process.
    void publish(const gctap_event& event) { feed_.take(event); }

    /// Moves what has come to the bus. Returns whether more is likely to come soon.
    bool poll();

    /// Moves the rest, and ends the process's plugin instances. Returns whether it had any.
    bool end(const ProcessEnd& how);

private:
    void follow_demand();
    bool drain(bool writers_gone);
    void report_loss(std::int64_t count, const char* where);
    void report_work();
    void schedule_tick(Ns after);

    Services services_;
    Process process_;
    bool plain_source_;
    Demand demand_;  ///< on the probe
    std::int64_t generation_ = -1;
    RingReader ring_;
    Feed feed_;
    std::unique_ptr<Adapter> adapter_;
    Decoder decoder_;
    OldEvents old_events_;
    Loop::Watch tick_timer_;
    std::map<std::uint32_t, std::int64_t> records_;  ///< by type
    std::int64_t malformed_ = 0;
    std::int64_t dropped_ = 0;
    bool damage_reported_ = false;
};

}  // namespace gctap
