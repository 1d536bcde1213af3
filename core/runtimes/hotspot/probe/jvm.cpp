#include "jvm.h"

#include <climits>
#include <cstdio>
#include <gctap/events.hpp>

#include "own_stack.h"
#include "runtimes/shared/any_libc.h"
#include "settings.h"
#include "stop_waits.h"
#include "title.h"

namespace gctap::hotspot {
namespace {

class UnknownHeap final : public Heap {};

/// A system property as the JVM was started with it; empty if there is none.
struct Property : JvmtiText {
    Property(jvmtiEnv* jvmti, const char* name) : JvmtiText(jvmti) { jvmti->GetSystemProperty(name, place()); }
};

Collector collector_of(const VmStructs& vm) {
    if (vm.flag_is_on("UseG1GC")) return Collector::g1;
    if (vm.flag_is_on("UseSerialGC")) return Collector::serial;
    if (vm.flag_is_on("UseParallelGC")) return Collector::parallel;
    if (vm.flag_is_on("UseZGC")) {
        // The flag came with the generational form, and went with the older one.
        const bool generational = vm.flag("ZGenerational") != nullptr
                                      ? vm.flag_is_on("ZGenerational")
                                      : !vm.field({"ZGlobalsForVMStructs::_ZAddressGoodMask"});
        return generational ? Collector::generational_z : Collector::z;
    }
    if (vm.flag_is_on("UseShenandoahGC")) {
        const Address mode = vm.flag("ShenandoahGCMode");
        const bool generational = mode != nullptr && std::strcmp(peek<Address>(mode), "generational") == 0;
        return generational ? Collector::generational_shenandoah : Collector::shenandoah;
    }
    return Collector::unknown;
}

const Heap& heap_of(const VmStructs& vm, Collector collector) {
    static constexpr UnknownHeap unknown;
    const Field heap = vm.field({"Universe::_collectedHeap"});
    switch (heap ? collector : Collector::unknown) {
        case Collector::serial: return serial_heap(vm, heap.pointer());
        case Collector::parallel: return parallel_heap(vm);
        case Collector::g1: return g1_heap(vm, heap.pointer());
        case Collector::z: return z_heap(vm, heap.pointer(), false);
        case Collector::generational_z: return z_heap(vm, heap.pointer(), true);
        case Collector::shenandoah:
        case Collector::generational_shenandoah: return shenandoah_heap(vm, heap.pointer());
        default: return unknown;
    }
}

const char* either(const char* reason, const char* other) { return *reason != '\0' ? reason : other; }

/// Why cards cannot be counted, or "".
const char* why_no_cards(Collector collector, const Heap& heap, const char* no_log) {
    switch (collector) {
        case Collector::serial:
        case Collector::parallel: return heap.has_cards ? "" : unnamed;
        case Collector::g1:
        case Collector::generational_shenandoah: return no_log;
        case Collector::z: return "ZGC has no card table";
        case Collector::generational_z: return "generational ZGC remembers fields in bitmaps, and has no card table";
        case Collector::shenandoah: return "Shenandoah has no card table unless it is generational";
        default: return "gctap does not know this collector";
    }
}

}  // namespace

void* Jvm::symbol_for_libjava(const char* name) const { return libjava != nullptr ? dlsym(libjava, name) : nullptr; }

void Jvm::open(JavaVM* vm, jvmtiEnv* jvmti) {
    jint version = 0;
    jvmti->GetVersionNumber(&version);
    jdk = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
    in_libjvm = reinterpret_cast<const void*>(vm->functions->GetEnv);
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%s/lib/libjava.so", Property(jvmti, "java.home").text());
    libjava = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    in_libjava = symbol_for_libjava("Java_java_lang_Runtime_gc");
    structs.open(in_libjvm);
    collector = collector_of(structs);
    heap = &heap_of(structs, collector);
    counters.open(structs);
    const Address workers = collects_in_pauses(collector) ? structs.flag("ParallelGCThreads") : nullptr;
    if (workers != nullptr) pause_workers = collector == Collector::serial ? 0 : peek<std::uint32_t>(workers);
}

void Jvm::publish_process_start(const Link::Use& link, jvmtiEnv* jvmti, const Obstacles& obstacles,
                                bool attached) const {
    const char* no_log = obstacles.log;
    link.send(vm_record, VmFacts{collector, *no_log == '\0', attached});
    const bool pausing = collects_in_pauses(collector);
    const char* no_cards = why_no_cards(collector, *heap, no_log);
    const char* no_counters = counters.has_buffers() ? "" : "-XX:-UsePerfData or -XX:-UseTLAB is set";
    const auto gives = [](const char* name, const char* reason = "") { return Capability().name(name).reason(reason); };
    const Capability capabilities[] = {
        gives("cycle_start", pausing ? "" : no_log),
        gives("cycle_end", pausing ? "" : no_log),
        gives("pause_start"),
        gives("pause_end"),
        gives("stop", no_log),
        gives("stall", no_log),
        gives("threads", obstacles.thread_bytes),
        gives("heap_regions", !heap->has_regions ? unnamed
                              : pausing          ? ""
                                                 : no_log),
        gives("card_cleaning", no_cards),
        gives("card_refinement", collector == Collector::g1 ? no_log : "only G1 refines cards between pauses"),
        gives("cpu_sample", collector != Collector::unknown ? "" : "gctap does not know this collector's threads"),
        gives("last_thread", no_log),
        gives("requester", pausing ? no_log : either(no_log, obstacles.gc_calls)),
        gives("remembered_set", pausing ? no_cards : "this collector does not count one"),
        gives("buffers", pausing ? no_counters : "this collector does not count them at its pauses"),
        gives("sampling", obstacles.sampler),
        gives("allocation_sample", obstacles.sampler),
        gives("survivors", either(obstacles.sampler, pausing ? "" : no_log)),
        gives("stacks", *obstacles.gc_calls == '\0' ? "" : obstacles.stack_walker),
        gives("memory_use"),
        gives("out_of_memory"),
        gives("phases", pausing ? no_log : "this collector's pauses have no phases"),
        gives("pause_waits",
              pausing ? either(no_log, StopWaits::why_not()) : "this collector's threads also work between its pauses"),
    };

    const Property version(jvmti, "java.vm.version");
    const Property command(jvmti, "sun.java.command");
    const std::string_view main = title_of(command.text(), Property(jvmti, "java.class.path").text());
    char title[256] = {};
    std::memcpy(title, main.data(), std::min(main.size(), sizeof title - 1));

    ProcessStart start{Ns(gctap_now())};
    const Settings settings(structs);
    start.title(title).settings(settings.list());
    start.runtime("HotSpot").version(version.text()).collector(name_of(collector)).capabilities(capabilities);
    if (const Address most = structs.flag("MaxHeapSize")) start.heap_max_bytes(peek<std::size_t>(most));
    const Field universe = structs.field({"Universe::_collectedHeap"});
    const Field collections = structs.field({"CollectedHeap::_total_collections"});
    if (universe && collections) start.unobserved_cycles(collections.word(universe.pointer()));
    gctap_publish(&link.source, &start.raw.event);
}

}  // namespace gctap::hotspot
