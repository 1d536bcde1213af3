#include "runtimes/hotspot/reader/init_log.h"

#include "runtimes/hotspot/log/log_text.h"

namespace gctap::hotspot {
namespace {

struct Announcement {
    std::string_view text;
    Collector collector;
    const char* flag;
};

constexpr Announcement announcements[] = {
    {"Using G1", Collector::g1, "UseG1GC"},
    {"Using Serial", Collector::serial, "UseSerialGC"},
    {"Using Parallel", Collector::parallel, "UseParallelGC"},
    {"Using Concurrent Mark Sweep", Collector::cms, "UseConcMarkSweepGC"},
    {"Using The Z Garbage Collector", Collector::z, "UseZGC"},
    {"Using Shenandoah", Collector::shenandoah, "UseShenandoahGC"},
    {"Using Epsilon", Collector::unknown, "UseEpsilonGC"},
};

const Announcement* announcement_in(std::string_view message) {
    if (!message.starts_with("Using ")) return nullptr;
    const auto* found = std::find_if(std::begin(announcements), std::end(announcements),
                                     [&](const Announcement& each) { return message.starts_with(each.text); });
    return found != std::end(announcements) ? found : nullptr;
}

/// Each label is followed by a size, a count, or "Enabled" or "Disabled".
constexpr std::pair<std::string_view, const char*> flags_by_label[] = {
    {"Heap Min Capacity: ", "MinHeapSize"},
    {"Heap Initial Capacity: ", "InitialHeapSize"},
    {"Heap Max Capacity: ", "MaxHeapSize"},
    {"Parallel Workers: ", "ParallelGCThreads"},
    {"Concurrent Workers: ", "ConcGCThreads"},
    {"Concurrent Refinement Workers: ", "G1ConcRefinementThreads"},
    {"Compressed Oops: ", "UseCompressedOops"},
    {"NUMA Support: ", "UseNUMA"},
    {"Pre-touch: ", "AlwaysPreTouch"},
    // ZGC has words of its own.
    {"Min Capacity: ", "MinHeapSize"},
    {"Initial Capacity: ", "InitialHeapSize"},
    {"Max Capacity: ", "MaxHeapSize"},
    {"Soft Max Capacity: ", "SoftMaxHeapSize"},
    {"Runtime Workers: ", "ParallelGCThreads"},
    {"GC Workers: ", "ConcGCThreads"},
    {"GC Workers Max: ", "ConcGCThreads"},
};

std::optional<std::int64_t> value_in(std::string_view text) {
    if (text.starts_with("Enabled")) return 1;
    if (text.starts_with("Disabled")) return 0;
    std::string_view size = text;
    const auto bytes = eat_size(size);
    return bytes ? bytes : eat_integer(text);
}

}  // namespace

bool announces_collector(std::string_view message) { return announcement_in(message) != nullptr; }

bool is_announcement(std::string_view message) {
    const Announcement* found = announcement_in(message);
    return found != nullptr && found->text == message;
}

bool begins_log(std::string_view message) {
    // G1 up to JDK 14, ZGC, and JDK 19 and later each write one of these before the announcement.
    return announces_collector(message) || message.starts_with("Heap region size: ") ||
           message.starts_with("Initializing The Z ") || message.starts_with("CardTable entry size: ");
}

Collector announced_collector(std::string_view message) {
    const Announcement* found = announcement_in(message);
    return found != nullptr ? found->collector : Collector::unknown;
}

void describe_jvm(std::string_view message, Collector collector, LogPlayback::Description& process) {
    if (const Announcement* found = announcement_in(message)) {
        process.set(found->flag, 1);
    } else if (eat(message, "Version: ")) {
        process.version = eat_until(message, ' ');
    } else if (eat(message, "CPUs: ")) {
        if (const auto usable = integer_after(message, "total, "); usable > 0) process.processors = *usable;
    } else if (eat(message, "Memory: ")) {
        // In a container, this is the container's limit.
        process.memory_limit_bytes = eat_size(message);
    } else if (eat(message, "Heap Region Size: ") || eat(message, "Heap region size: ")) {
        const bool of_g1 = collector == Collector::g1 || collector == Collector::unknown;
        process.set(of_g1 ? "G1HeapRegionSize" : "ShenandoahRegionSize", eat_size(message));
    } else if (eat(message, "Minimum heap ")) {
        // Before JDK 15, only gc+heap=debug gives the sizes.
        process.set("MinHeapSize", eat_integer(message));
        process.set("InitialHeapSize", integer_after(message, "Initial heap "));
        process.set("MaxHeapSize", integer_after(message, "Maximum heap "));
    } else {
        for (const auto& [label, flag] : flags_by_label) {
            if (eat(message, label)) process.set(flag, value_in(message));
        }
    }
    if (const auto most = process.setting("MaxHeapSize")) process.heap_max_bytes = most;
}

}  // namespace gctap::hotspot
