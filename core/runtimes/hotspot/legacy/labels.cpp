#include "runtimes/hotspot/legacy/labels.h"

#include <algorithm>
#include <array>

namespace gctap::hotspot::legacy {
namespace {

using Type = PauseRecord::Type;

constexpr Label phase(std::string_view text, PhaseRole role) {
    return {.text = text, .bracket = Bracket::phase, .role = role};
}

constexpr Label g1_phase(std::string_view text, PhaseRole role) {
    return {.text = text, .bracket = Bracket::g1_phase, .role = role};
}

constexpr Label unknown_label{"", Bracket::other};

/// The first that fits counts. A name that begins with "AS" is that of CMS with adaptive sizes.
constexpr Label labels[] = {
    {"GC pause", Bracket::pause, Collector::g1},
    {"GC remark", Bracket::pause, Collector::g1, Type::remark},
    {"GC cleanup", Bracket::pause, Collector::g1, Type::cleanup},
    {"GC concurrent-", Bracket::concurrent, Collector::g1},
    {"GC Worker", Bracket::other},
    phase("GC ref-proc", PhaseRole::references),
    {"GC", Bracket::pause},
    {"Full GC", Bracket::pause, Collector::unknown, Type::full},
    {"Pause ", Bracket::shenandoah_pause},
    {"Times:", Bracket::cpu_times},

    {"CMS-concurrent-", Bracket::concurrent, Collector::cms},
    {"ASCMS-concurrent-", Bracket::concurrent, Collector::cms},
    {"Preclean ", Bracket::preclean},
    {"1 CMS-initial-mark", Bracket::cms_pause, Collector::cms, Type::initial_mark},
    {"1 ASCMS-initial-mark", Bracket::cms_pause, Collector::cms, Type::initial_mark},
    {"1 CMS-remark", Bracket::cms_pause, Collector::cms, Type::remark},
    {"1 ASCMS-remark", Bracket::cms_pause, Collector::cms, Type::remark},
    {"YG occupancy", Bracket::cms_pause, Collector::cms, Type::remark},

    {"Metaspace:", Bracket::metaspace},
    {"CMS Perm", Bracket::permanent_generation},
    {"PSPermGen:", Bracket::permanent_generation},
    {"Perm", Bracket::permanent_generation},
    {"DefNew", Bracket::young, Collector::serial},
    {"ParNew", Bracket::young, Collector::cms},
    {"ASParNew", Bracket::young, Collector::cms},
    {"Tenured", Bracket::old, Collector::serial},
    {"CMS", Bracket::old, Collector::cms},
    {"ASCMS", Bracket::old, Collector::cms},
    {"PSYoungGen:", Bracket::young_sizes, Collector::parallel},
    {"ParOldGen:", Bracket::old_sizes, Collector::parallel},
    {"PSOldGen:", Bracket::old_sizes, Collector::parallel},
    {"Eden:", Bracket::g1_sizes},
    {" ", Bracket::g1_sizes},  // early updates of JDK 7 give only the heap, with no name

    phase("Rescan", PhaseRole::marking),
    phase("Finalize Marking", PhaseRole::marking),
    phase("weak refs processing", PhaseRole::references),
    phase("SoftReference", PhaseRole::references),
    phase("WeakReference", PhaseRole::references),
    phase("FinalReference", PhaseRole::references),
    phase("PhantomReference", PhaseRole::references),
    phase("JNI Weak Reference", PhaseRole::references),
    phase("class unloading", PhaseRole::unloading),
    phase("scrub symbol table", PhaseRole::unloading),
    phase("scrub string table", PhaseRole::unloading),
    phase("scrub symbol & string tables", PhaseRole::unloading),
    {"Unloading class", Bracket::other},
    phase("Unloading", PhaseRole::unloading),
    {.text = "Heap Dump", .bracket = Bracket::phase, .inspection = true},
    {.text = "Class Histogram", .bracket = Bracket::phase, .inspection = true},

    g1_phase("Root Region Scan Waiting", PhaseRole::unknown),
    g1_phase("Ext Root Scanning", PhaseRole::roots),
    g1_phase("Code Root Scanning", PhaseRole::roots),
    g1_phase("Update RS", PhaseRole::cards),
    g1_phase("Scan RS", PhaseRole::cards),
    g1_phase("Object Copy", PhaseRole::copying),
    g1_phase("Termination", PhaseRole::unknown),
    g1_phase("Code Root Fixup", PhaseRole::unknown),
    g1_phase("String Dedup Fixup", PhaseRole::unknown),
    g1_phase("Clear CT", PhaseRole::cards),
    g1_phase("Evacuation Failure", PhaseRole::recovery),
    g1_phase("Ref Proc", PhaseRole::references),
    g1_phase("Ref Enq", PhaseRole::references),
    g1_phase("Redirty Cards", PhaseRole::cards),
    g1_phase("Free CSet", PhaseRole::unknown),
};

/// Chains the labels by their first byte, in order. An index past the last label ends a chain.
struct Chains {
    std::array<std::uint8_t, 256> first{};
    std::array<std::uint8_t, std::size(labels)> next{};
};

constexpr Chains chains = [] {
    Chains made;
    made.first.fill(std::size(labels));
    for (std::size_t index = std::size(labels); index-- > 0;) {
        std::uint8_t& first = made.first[static_cast<unsigned char>(labels[index].text[0])];
        made.next[index] = first;
        first = static_cast<std::uint8_t>(index);
    }
    return made;
}();

}  // namespace

const Label& label_of(std::string_view text) {
    if (text.empty()) return unknown_label;
    for (std::size_t index = chains.first[static_cast<unsigned char>(text[0])]; index < std::size(labels);
         index = chains.next[index]) {
        const std::string_view label = labels[index].text;
        if (text.size() >= label.size() && text[label.size() - 1] == label.back() && text.starts_with(label)) {
            return labels[index];
        }
    }
    return unknown_label;
}

}  // namespace gctap::hotspot::legacy
