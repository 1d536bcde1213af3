#include "runtimes/hotspot/jfr/phases.h"

#include <algorithm>

#include "runtimes/hotspot/log/phase_log.h"

namespace gctap::hotspot::jfr {
namespace {

using Renamed = std::pair<std::string_view, std::string_view>;

constexpr std::size_t most_phases = 256;
constexpr std::string_view references = "Reference Processing";
constexpr std::string_view evacuation = "Evacuate Collection Set";
constexpr std::string_view merging = "Merge Heap Roots";

/// JDK 8's names.
constexpr Renamed older_names[] = {
    {"phase 1", "Phase 1: Mark live objects"},
    {"phase 2", "Phase 2: Compute new object addresses"},
    {"phase 3", "Phase 3: Adjust pointers"},
    {"phase 4", "Phase 4: Move objects"},
    {"marking phase", "Marking Phase"},
    {"summary phase", "Summary Phase"},
    {"adjust roots", "Adjust Roots"},
    {"compaction phase", "Compaction Phase"},
    {"post compact", "Post Compact"},
    {"References", references},
    {"reference processing", references},
    {"GC ref-proc", references},
    {"weak refs processing", references},
    {"StringTable", "Scrub String Table"},
    {"scrub string table", "Scrub String Table"},
    {"Unloading", "Class Unloading"},
    {"class unloading", "Class Unloading"},
};

/// Some pauses time only these parts of reference processing.
constexpr std::string_view parts_of_references[] = {"Reconsider SoftReferences",
                                                    "Notify Soft/WeakReferences",
                                                    "Notify and keep alive finalizable",
                                                    "Notify PhantomReferences",
                                                    "SoftReference",
                                                    "WeakReference",
                                                    "FinalReference",
                                                    "PhantomReference",
                                                    "JNI Weak Reference"};

/// A worker's scan of roots or cards includes the copying that it sets off, so all of these count as the evacuation.
constexpr Renamed work_of_phases[] = {
    {"ObjCopy", evacuation},
    {"Termination", evacuation},
    {"ExtRootScan", evacuation},
    {"ScanHR", evacuation},
    {"CodeRoots", evacuation},
    {"MergeER", merging},
    {"MergeRS", merging},
    {"MergeHCC", merging},
    {"MergeLB", merging},
    {"RemoveSelfForwardingPtr", "Evacuation Failure"},
    {"RestoreRetainedRegions", "Evacuation Failure"},
    {"RestoreEvacuationFailedRegions", "Evacuation Failure"},
};

std::string_view renamed(const auto& table, std::string_view name) {
    const auto* found = std::ranges::find(table, name, &Renamed::first);
    return found != std::end(table) ? found->second : std::string_view();
}

}  // namespace

void RecordedPhases::add(std::string_view name, Interval when) {
    if (phases_.size() + kinds_of_references_.size() >= most_phases) return;
    if (std::ranges::find(parts_of_references, name) != std::end(parts_of_references)) {
        return kinds_of_references_.push_back(when);
    }
    const std::string_view older = renamed(older_names, name);
    const std::string_view known = older.empty() ? PhaseLog::known_name(name) : older;
    if (!known.empty()) phases_.push_back({known, when});
}

void RecordedPhases::add_work(std::string_view name, Interval when) {
    const std::string_view phase = renamed(work_of_phases, name);
    const auto is_earlier = [&](Interval part) { return part.from <= when.from; };
    if (phase.empty() || (phase == evacuation && std::ranges::any_of(kinds_of_references_, is_earlier))) return;
    const auto found = std::ranges::find(phases_, phase, &Timed::name);
    if (found == phases_.end()) return phases_.push_back({phase, when});
    found->when = {std::min(found->when.from, when.from), std::max(found->when.to, when.to)};
}

void RecordedPhases::give_to(Pause& pause) const {
    const auto is_within = [&](Interval when) { return when.from >= pause.work.from && when.from <= pause.work.to; };
    PhaseLog log;
    bool has_references = false;
    for (const auto& [name, when] : phases_) {
        if (!is_within(when)) continue;
        log.add(pause.cycle.id, name, when.length());
        has_references = has_references || name.ends_with(references);
    }
    for (const Interval when : kinds_of_references_) {
        if (!has_references && is_within(when)) log.add(pause.cycle.id, references, when.length());
    }
    log.move_to(pause, pause.cycle.id);
}

}  // namespace gctap::hotspot::jfr
