// How a JVM is given the flags that `gctap tune` tries. probe/trial.c does the rest, inside the JVM.
#pragma once

#include <algorithm>

#include "compare/tuning.h"
#include "runtimes/hotspot/collector.h"

namespace gctap::hotspot {

/// A JVM refuses to start with two collectors, so a new one needs the flags that turn the old ones off.
inline std::string without_old_collectors(const std::vector<std::string>& flags, const std::set<std::string>& old) {
    constexpr std::pair<Collector, std::string_view> names[] = {
        {Collector::serial, "UseSerialGC"},
        {Collector::parallel, "UseParallelGC"},
        {Collector::g1, "UseG1GC"},
        {Collector::z, "UseZGC"},
        {Collector::generational_z, "UseZGC"},
        {Collector::shenandoah, "UseShenandoahGC"},
        {Collector::generational_shenandoah, "UseShenandoahGC"},
        {Collector::cms, "UseConcMarkSweepGC"},
    };
    // Only some JDKs know these, so probe/trial.c turns each off only where it was given. Each may stay with its
    // partner.
    constexpr std::pair<std::string_view, std::string_view> rare[] = {
        {"UseParNewGC", "UseConcMarkSweepGC"}, {"UseParallelOldGC", "UseParallelGC"}, {"UseEpsilonGC", "UseEpsilonGC"}};
    const auto tries = [&](std::string_view name) {
        return std::ranges::count(flags, "-XX:+" + std::string(name)) > 0;
    };
    bool chooses = false;
    std::string options;
    for (const auto& [name, partner] : rare) {
        const bool joins_cms = name == "UseParNewGC" && old.contains(name_of(Collector::cms));
        chooses = chooses || (tries(name) && !joins_cms);
        if (!tries(partner)) options.append("!-XX:+").append(name).append("\n");
    }
    for (const auto& [collector, name] : names) {
        chooses = chooses || tries(name);
        if (old.contains(name_of(collector))) options.append("-XX:-").append(name).append("\n");
    }
    return chooses ? options : "";
}

inline compare::Environment apply_tried_flags(const compare::Change& change, const std::set<std::string>& collectors) {
    return {
        {"GCTAP_TRIAL_HOTSPOT", without_old_collectors(change.flags, collectors) + compare::lines_of(change.flags)}};
}

}  // namespace gctap::hotspot
