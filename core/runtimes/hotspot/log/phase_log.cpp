#include "runtimes/hotspot/log/phase_log.h"

#include <algorithm>
#include <gctap/text.hpp>

#include "system/clock.h"

namespace gctap::hotspot {
namespace {

/// The phases that the level debug breaks down further. A pause has one of each at most.
enum Group { no_group, evacuation, optional_evacuation, after_tracing };

}  // namespace

struct PhaseLog::Known {
    std::string_view name;
    PhaseRole role;
    Group inside = no_group;
    Group holds = no_group;
    bool by_workers = false;     ///< the name is followed by " (ms):" and the workers' least, mean and greatest times
    const char* dump = nullptr;  ///< its name for plugins, if it is no work of the collector's
};

namespace {

using enum PhaseRole;

constexpr PhaseLog::Known known_phases[] = {
    // G1's young and mixed pauses.
    {"Pre Evacuate Collection Set", unknown},
    {"Merge Heap Roots", cards},
    {"Merge Optional Heap Roots", cards},
    {"Evacuate Collection Set", copying, no_group, evacuation},
    {"Evacuate Optional Collection Set", copying, no_group, optional_evacuation},
    {"Post Evacuate Collection Set", unknown, no_group, after_tracing},
    {"Ext Root Scanning", roots, evacuation, no_group, true},
    {"Code Root Scan", roots, evacuation, no_group, true},
    {"Code Root Scanning", roots, evacuation, no_group, true},
    {"Scan Heap Roots", cards, evacuation, no_group, true},
    {"Update RS", cards, evacuation, no_group, true},
    {"Scan RS", cards, evacuation, no_group, true},
    {"Object Copy", copying, evacuation, no_group, true},
    {"Optional Scan Heap Roots", cards, optional_evacuation, no_group, true},
    {"Optional Code Root Scan", roots, optional_evacuation, no_group, true},
    {"Optional Object Copy", copying, optional_evacuation, no_group, true},
    {"Evacuation Failure", recovery, after_tracing},
    {"Remove Self Forwards", recovery, after_tracing, no_group, true},
    {"Restore Retained Regions", recovery, after_tracing, no_group, true},
    {"Restore Evacuation Failed Regions", recovery, after_tracing, no_group, true},
    {"Restore Preserved Marks", recovery, after_tracing, no_group, true},
    // Any pause. Weak processing is of the JVM's own weak roots, and not of the program's references.
    {"Reference Processing", references, after_tracing},
    {"Weak Processing", weak_roots, after_tracing},
    {"Scrub String Table", weak_roots, after_tracing},
    {"Class Unloading", unloading, after_tracing},
    // Parallel's young pause, and the remarks of G1 and CMS.
    {"Scavenge", copying},
    {"Finalize Marking", marking},
    {"Rescan (parallel)", marking},
    // The full pauses of Serial, G1 and Shenandoah.
    {"Phase 1: Mark live objects", marking, no_group, after_tracing},
    {"Phase 1: Reference Processing", references, after_tracing},
    {"Phase 1: Weak Processing", weak_roots, after_tracing},
    {"Phase 1: Class Unloading and Cleanup", unloading, after_tracing},
    {"Phase 2: Compute new object addresses", compacting},
    {"Phase 2: Prepare for compaction", compacting},
    {"Phase 2: Prepare compaction", compacting},
    {"Phase 3: Adjust pointers", compacting},
    {"Phase 4: Move objects", compacting},
    {"Phase 4: Compact heap", compacting},
    {"Phase 5: Reset Metadata", unknown},
    // Parallel's full pause.
    {"Marking Phase", marking, no_group, after_tracing},
    {"Summary Phase", compacting},
    {"Forward", compacting},
    {"Adjust Roots", compacting},
    {"Adjust Pointers", compacting},
    {"Compaction Phase", compacting},
    {"Post Compact", unknown},
    // What flags such as -XX:+HeapDumpBeforeFullGC add to a full pause.
    {.name = "Heap Dump (before full gc)", .role = unknown, .dump = "Heap Dump"},
    {.name = "Heap Dump (after full gc)", .role = unknown, .dump = "Heap Dump"},
    {.name = "Class Histogram (before full gc)", .role = unknown, .dump = "Class Histogram"},
    {.name = "Class Histogram (after full gc)", .role = unknown, .dump = "Class Histogram"},
};

/// `text` is what follows the phase's name: ": 1.2ms", " 1.234ms" or " (ms): Min: 1.0, Avg: 1.2, ...".
std::optional<Ns> duration_in(std::string_view text, bool by_workers) {
    if (by_workers) {
        if (!eat(text, " (ms):")) return std::nullopt;
        // A phase that only one thread can run has one figure.
        if (contains(text, "Avg:")) text = after(text, "Avg:");
        return eat_decimal(text, 1ms);
    }
    eat(text, ":");
    const auto duration = text.starts_with(' ') ? eat_decimal(text, 1ms) : std::nullopt;
    return text == "ms" ? duration : std::nullopt;
}

}  // namespace

bool PhaseLog::read(std::int64_t cycle, std::string_view text) {
    if (text.empty()) return false;
    for (const Known& phase : known_phases) {
        if (text[0] != phase.name[0] || !text.starts_with(phase.name)) continue;
        const auto duration = duration_in(text.substr(phase.name.size()), phase.by_workers);
        if (!duration) continue;
        if (std::exchange(cycle_, cycle) != cycle) read_.clear();
        // Reference processing can be logged under two sets of tags.
        std::erase_if(read_, [&](const Timed& each) { return each.phase == &phase; });
        read_.push_back({&phase, *duration});
        return true;
    }
    return false;
}

std::string_view PhaseLog::known_name(std::string_view name) {
    const Known* phase = std::ranges::find(known_phases, name, &Known::name);
    return phase != std::end(known_phases) ? phase->name : std::string_view();
}

void PhaseLog::add(std::int64_t cycle, std::string_view name, Ns duration) {
    const Known* phase = std::ranges::find(known_phases, name, &Known::name);
    if (phase == std::end(known_phases)) return;
    if (std::exchange(cycle_, cycle) != cycle) read_.clear();
    const auto earlier = std::ranges::find(read_, phase, &Timed::phase);
    if (earlier == read_.end()) return read_.push_back({phase, duration});
    earlier->duration += duration;
}

void PhaseLog::move_to(Pause& pause, std::int64_t cycle) {
    if (cycle != cycle_ || read_.empty()) return;
    Ns total{};
    pause.phases.reserve(read_.size());
    for (auto [phase, duration] : read_) {
        PhaseRole role = phase->role;
        for (const Timed& inner : read_) {
            if (phase->holds == no_group || inner.phase->inside != phase->holds) continue;
            duration -= inner.duration;
            // With the copying itself taken out, what is left of an evacuation is workers that wait.
            if (inner.phase->role == role) role = unknown;
        }
        if (duration <= Ns{}) continue;
        pause.phases.push_back(PausePhase()
                                   .name(phase->dump != nullptr ? phase->dump : phase->name.data())
                                   .role(role)
                                   .duration(duration)
                                   .inspection(phase->dump != nullptr));
        total += duration;
    }
    read_.clear();

    // G1 rounds its phases to a tenth of a millisecond, so they can add up to more than the pause.
    if (total <= pause.work.length()) return;
    const double share = in_ms(pause.work.length()) / in_ms(total);
    for (PausePhase& phase : pause.phases) phase.duration(std::chrono::duration_cast<Ns>(phase.duration() * share));
}

}  // namespace gctap::hotspot
