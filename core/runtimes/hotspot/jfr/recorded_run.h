#pragma once

#include "runtimes/hotspot/jfr/allocations.h"
#include "runtimes/hotspot/jfr/collections.h"
#include "runtimes/hotspot/jfr/readings.h"
#include "runtimes/hotspot/jfr/recorded_jvm.h"

namespace gctap::hotspot::jfr {

/// One JVM's chunks that follow each other without a gap. It puts their events in time order.
class RecordedRun final : private Sink {
public:
    enum class Place { next, repeated, elsewhere };

    /// `first` is only looked at. It is read like the others.
    RecordedRun(ReplayContext& context, const Chunk& first, const std::string& file);

    /// Where a chunk lies: right after this run, within it, or after a gap or in another JVM.
    Place place_of(const Chunk& chunk) const;
    bool ends_at(Ns wall_clock) const;

    /// Throws Unreadable if the chunk is past a limit.
    void read(const Chunk& chunk);
    void end();

private:
    void take(const gctap_event& event) override;
    void take_sample(gctap_event& event);
    void release_until(Ns time);
    void declare_missing(const Chunk& chunk, const RecordedEvents& recorded);
    std::optional<std::string> why_no_cpu(const RecordedEvents& recorded) const;

    Demand demand_;
    JvmIdentity identity_;
    Header first_;
    Ns first_start_;  ///< the uptime at which the first chunk begins
    LogPlayback playback_;
    Collector collector_;
    Collections collections_;
    Allocations allocations_;
    Readings readings_;
    Timeline timeline_;
    Ns complete_until_{};  ///< no event before this time is still to come
    Ns end_{};
    Ns end_by_wall_clock_{};
    Ending ending_ = Ending::unknown;
    bool has_survivors_ = false;
    bool records_old_objects_ = false;
};

}  // namespace gctap::hotspot::jfr
