#include "runtimes/hotspot/legacy/header.h"

#include "system/scan.h"

namespace gctap::hotspot::legacy {
namespace {

struct KnownFlag {
    const char* name;
    Chooser chosen_by;
    Collector collector = Collector::unknown;  ///< the one that it turns on
};

/// The line lists the flags that the JVM worked out for itself among the user's, and does not say which are which.
/// Flags that are not about the collector are left out, as they can hold paths and commands.
constexpr KnownFlag known_flags[] = {
    {"UseSerialGC", Chooser::user, Collector::serial},
    {"UseParallelGC", Chooser::unknown, Collector::parallel},
    {"UseParallelOldGC", Chooser::unknown, Collector::parallel},
    {"UseConcMarkSweepGC", Chooser::user, Collector::cms},
    {"UseG1GC", Chooser::user, Collector::g1},
    {"UseShenandoahGC", Chooser::user, Collector::shenandoah},
    {"UseParNewGC", Chooser::unknown},
    {"InitialHeapSize", Chooser::unknown},
    {"MaxHeapSize", Chooser::unknown},
    {"NewSize", Chooser::unknown},
    {"MaxNewSize", Chooser::unknown},
    {"NewRatio", Chooser::unknown},
    {"SurvivorRatio", Chooser::unknown},
    {"MaxTenuringThreshold", Chooser::unknown},
    {"G1HeapRegionSize", Chooser::unknown},
    {"ParallelGCThreads", Chooser::unknown},
    {"ConcGCThreads", Chooser::unknown},
    {"MetaspaceSize", Chooser::unknown},
    {"PermSize", Chooser::unknown},
    {"MaxPermSize", Chooser::unknown},
    {"MaxMetaspaceSize", Chooser::user},
    {"MaxDirectMemorySize", Chooser::user},
    {"MaxGCPauseMillis", Chooser::user},
    {"InitiatingHeapOccupancyPercent", Chooser::user},
    {"G1ReservePercent", Chooser::user},
    {"CMSInitiatingOccupancyFraction", Chooser::user},
    {"UseCMSInitiatingOccupancyOnly", Chooser::user},
    {"CMSScavengeBeforeRemark", Chooser::user},
    {"DisableExplicitGC", Chooser::user},
    {"ExplicitGCInvokesConcurrent", Chooser::unknown},
    {"ParallelRefProcEnabled", Chooser::unknown},
    {"UseCountedLoopSafepoints", Chooser::unknown},
    {"AlwaysPreTouch", Chooser::user},
    {"UseNUMA", Chooser::unknown},
};

}  // namespace

std::string_view version_in(std::string_view line) {
    constexpr std::size_t most_version_bytes = 80;
    // A JVM's crash report repeats the line, after "vm_info: ".
    if (!contains(line, " VM (") || contains(line, "vm_info")) return {};
    // Some vendors put their own name before the version, in brackets, or after it.
    std::string_view rest = after(line, " JRE");
    const std::size_t at = rest.find(" (1.");
    if (at == std::string_view::npos || !contains(rest, "), built on")) return {};
    rest.remove_prefix(at + 2);
    return rest.substr(0, std::min(rest.find_first_of(") "), most_version_bytes));
}

std::optional<std::int64_t> memory_in(std::string_view line) {
    const auto kilobytes = integer_after(after(line, "Memory: "), "k page, physical ");
    if (!kilobytes || *kilobytes <= 0 || *kilobytes >> 40 != 0) return std::nullopt;
    return *kilobytes * 1024;
}

Flags::Flags(std::string_view line) {
    for (line = trimmed(line); !line.empty();) {
        std::string_view flag = eat_until(line, ' ');
        if (!eat(flag, "-XX:")) continue;
        const bool on = eat(flag, "+");
        const bool is_switch = on || eat(flag, "-");
        const std::string_view name = eat_until(flag, '=');
        const std::optional<std::int64_t> value = is_switch ? on : eat_integer(flag);
        if (name == "PrintGCApplicationStoppedTime") logs_stops = on;
        for (const KnownFlag& known : known_flags) {
            if (name != known.name || !value || !flag.empty() || number(name)) continue;
            settings.push_back({known.name, value, "", known.chosen_by});
            if (on && known.collector != Collector::unknown) collector = known.collector;
        }
    }
}

std::optional<std::int64_t> Flags::number(std::string_view name) const {
    for (const LogPlayback::Setting& setting : settings) {
        if (setting.name == name) return setting.number;
    }
    return std::nullopt;
}

}  // namespace gctap::hotspot::legacy
