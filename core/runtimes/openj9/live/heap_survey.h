#pragma once

#include <vector>

#include "events/demand.h"
#include "events/sink.h"
#include "runtimes/openj9/probe/records.h"

namespace gctap::openj9 {

/// One look of the probe's at the regions and the threads, counted as OpenJ9's own tracers count them.
struct HeapSurvey {
    /// These return false if the record is malformed.
    bool add_runs(std::string_view bytes);
    bool add_groups(std::string_view bytes);
    /// Returns false too if a record of the survey was lost.
    bool close(const Survey& survey, std::string_view bytes);

    /// Publishes what is wanted, at the moment of `heap`.
    void publish(const HeapRegions& heap, const Demand& demand, Sink& sink) const;

    std::vector<RegionRun> runs;
    std::vector<ThreadGroup> groups;
    std::vector<ContextFacts> contexts;  ///< empty unless the policy is Balanced
    std::int64_t nodes = 0;
    std::int64_t regions = 0;
    std::int64_t threads = 0;
};

}  // namespace gctap::openj9
