#include "counters.h"

namespace gctap::hotspot {

void Counters::open(const VmStructs& vm) {
    constexpr const char* names[count] = {
        "sun.rt.safepoints",
        "sun.rt.safepointSyncTime",
        "sun.rt.safepointTime",
        "sun.os.hrt.frequency",
        "sun.gc.collector.0.invocations",
        "sun.gc.collector.1.invocations",
        "sun.gc.collector.2.invocations",
        "sun.gc.cause",
        "sun.gc.lastCause",
        "sun.gc.tlab.fills",
        "sun.gc.tlab.alloc",
        "sun.gc.tlab.gcWaste",
        "sun.gc.tlab.refillWaste",
        "sun.gc.tlab.slowWaste",
        "sun.gc.tlab.fastWaste",
        "sun.gc.tlab.slowAlloc",
        "sun.gc.policy.tenuringThreshold",
        "sun.gc.metaspace.used",
        "sun.gc.metaspace.capacity",
        "java.cls.loadedClasses",
        "java.cls.sharedLoadedClasses",
        "java.cls.unloadedClasses",
        "java.cls.sharedUnloadedClasses",
    };
    RequiredFields required(vm);
    const Field prologue = required.field({"PerfMemory::_prologue"});
    const Field first = required.field({"PerfDataPrologue::entry_offset"});
    const Field entries = required.field({"PerfDataPrologue::num_entries"});
    const Field length = required.field({"PerfDataEntry::entry_length"});
    const Field name = required.field({"PerfDataEntry::name_offset"});
    const Field data = required.field({"PerfDataEntry::data_offset"});
    if (!required.all_found() || prologue.pointer() == nullptr) return;
    Address entry = prologue.pointer() + first.word(prologue.pointer());
    for (std::uint32_t left = entries.word(prologue.pointer()); left > 0; --left, entry += length.word(entry)) {
        for (int index = 0; index < count; ++index) {
            if (std::strcmp(entry + name.word(entry), names[index]) == 0) at_[index] = entry + data.word(entry);
        }
    }
}

std::int64_t Counters::classes() const {
    for (const Name name : {loaded, shared_loaded, unloaded, shared_unloaded}) {
        if (at_[name] == nullptr) return unread;
    }
    return value(loaded) + value(shared_loaded) - value(unloaded) - value(shared_unloaded);
}

// Early updates of JDK 8 count microseconds.
std::int64_t Counters::nanoseconds(Name ticks) const {
    return at_[ticks] != nullptr && value(frequency) > 0 ? value(ticks) * (1'000'000'000 / value(frequency)) : unread;
}

void Counters::read_at_start(Edge& edge) const {
    edge.safepoints = value(safepoints);
    edge.sync_time = time_to_stop();
}

void Counters::read_at_finish(Edge& edge, bool buffers) const {
    edge.tenuring_threshold = value(tenuring_threshold);
    edge.collections[0] = value(young);
    edge.collections[1] = value(full);
    edge.collections[2] = value(other);
    if (at_[cause] != nullptr && at_[last_cause] != nullptr) {
        // Some collectors have reset the cause by now.
        const Address text = std::strcmp(at_[cause], "No GC") == 0 ? at_[last_cause] : at_[cause];
        std::memcpy(edge.cause, text, strnlen(text, sizeof edge.cause - 1));
    }
    if (!buffers || !has_buffers()) return;
    // These count words, whatever their unit says.
    constexpr std::int64_t word = sizeof(void*);
    edge.buffer_count = value(fills);
    edge.buffer_bytes = value(allocated) * word;
    if (at_[gc_waste] != nullptr && at_[refill_waste] != nullptr) {
        edge.buffer_waste_bytes = (value(gc_waste) + value(refill_waste)) * word;
    } else if (at_[gc_waste] != nullptr && at_[slow_waste] != nullptr && at_[fast_waste] != nullptr) {
        edge.buffer_waste_bytes = (value(gc_waste) + value(slow_waste) + value(fast_waste)) * word;
    }
    edge.outside_count = value(outside);
}

}  // namespace gctap::hotspot
