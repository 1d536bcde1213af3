// HotSpot's collectors, as the probe, the adapter and the log readers all know them.
#pragma once

#include <cstdint>
#include <string_view>

namespace gctap::hotspot {

enum class Collector : std::uint32_t {
    unknown,
    serial,
    parallel,
    g1,
    z,
    generational_z,
    shenandoah,
    generational_shenandoah,
    cms,
};

constexpr const char* name_of(Collector collector) {
    switch (collector) {
        case Collector::serial: return "Serial";
        case Collector::parallel: return "Parallel";
        case Collector::g1: return "G1";
        case Collector::z: return "ZGC";
        case Collector::generational_z: return "Generational ZGC";
        case Collector::shenandoah: return "Shenandoah";
        case Collector::generational_shenandoah: return "Generational Shenandoah";
        case Collector::cms: return "CMS";
        default: return "";
    }
}

/// Whether it does its collecting in pauses, as opposed to beside the program.
constexpr bool collects_in_pauses(Collector collector) {
    return collector == Collector::serial || collector == Collector::parallel || collector == Collector::g1 ||
           collector == Collector::cms;
}

/// The kernel's name for a thread of the collector that has no part in pauses. JDK 8 can start one of G1's before it
/// has named it, and then calls it unknown.
constexpr bool is_concurrent_thread_name(std::string_view name) {
    constexpr std::string_view prefixes[] = {"G1 Conc#",       "G1 Refine",       "G1 Main Marker", "G1 Marker#",
                                             "G1 Service",     "G1 Young RemSet", "CMS Thread#",    "CMS Main Thread",
                                             "Unknown Thread", "ZDriver",         "ZDirector",      "ZStat",
                                             "ZUncommitter",   "ZUnmapper",       "XDriver",        "XDirector",
                                             "XStat",          "XUncommitter",    "XUnmapper"};
    for (const std::string_view prefix : prefixes) {
        if (name.starts_with(prefix)) return true;
    }
    return false;
}

constexpr bool is_gc_thread_name(std::string_view name) {
    constexpr std::string_view prefixes[] = {"VM Thread", "GC Thread#",    "ParGC Thread", "ZWorker",
                                             "XWorker",   "RuntimeWorker", "Shenandoah "};
    for (const std::string_view prefix : prefixes) {
        if (name.starts_with(prefix)) return true;
    }
    return is_concurrent_thread_name(name);
}

}  // namespace gctap::hotspot
