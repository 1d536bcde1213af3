#pragma once

#include "records.h"
#include "vm_structs.h"

namespace gctap::hotspot {

/// The performance counters that jstat shows, read in place. There are none under -XX:-UsePerfData.
class Counters {
public:
    void open(const VmStructs& vm);

    void read_at_start(Edge& edge) const;
    void read_at_finish(Edge& edge, bool buffers) const;

    /// As the last collection left it.
    std::int64_t metadata_bytes() const { return value(metaspace) > 0 ? value(metaspace) : unread; }
    std::int64_t metadata_committed_bytes() const {
        return value(metaspace_capacity) > 0 ? value(metaspace_capacity) : unread;
    }
    std::int64_t classes() const;

    /// The time that all stops have taken to be reached, and on JDK 8 their whole time, in nanoseconds.
    std::int64_t time_to_stop() const { return nanoseconds(sync_time); }
    std::int64_t stopped_time() const { return nanoseconds(stop_time); }

    bool has_buffers() const { return at_[fills] != nullptr && at_[allocated] != nullptr; }

private:
    enum Name {
        safepoints,
        sync_time,
        stop_time,
        frequency,
        young,
        full,
        other,
        cause,
        last_cause,
        fills,
        allocated,
        gc_waste,
        refill_waste,
        slow_waste,
        fast_waste,
        outside,
        tenuring_threshold,
        metaspace,
        metaspace_capacity,
        loaded,
        shared_loaded,
        unloaded,
        shared_unloaded,
        count
    };

    std::int64_t value(Name name) const { return at_[name] != nullptr ? peek<std::int64_t>(at_[name]) : unread; }
    std::int64_t nanoseconds(Name ticks) const;

    Address at_[count]{};
};

}  // namespace gctap::hotspot
