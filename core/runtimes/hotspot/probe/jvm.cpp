#include "jvm.h"

#include <charconv>
#include <climits>
#include <cstdio>
#include <gctap/events.hpp>

#include "gc_thread_names.h"
#include "runtimes/shared/any_libc.h"
#include "runtimes/shared/jvmti/own_stack.h"
#include "runtimes/shared/jvmti/title.h"
#include "settings.h"

namespace gctap::hotspot {
namespace {

class UnknownHeap final : public Heap {};

Collector collector_of(const VmStructs& vm, int jdk) {
    if (vm.flag_is_on("UseConcMarkSweepGC")) return Collector::cms;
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
    // JDK 8 sets no flag when it falls back on Serial.
    return jdk == 8 && vm.flag("UseSerialGC") != nullptr ? Collector::serial : Collector::unknown;
}

const Heap& heap_of(const VmStructs& vm, Collector collector, int jdk) {
    static constexpr UnknownHeap unknown;
    const Field heap = vm.field({"Universe::_collectedHeap"});
    switch (heap ? collector : Collector::unknown) {
        case Collector::serial:
        case Collector::cms: return generational_heap(vm, heap.pointer(), collector == Collector::cms);
        case Collector::parallel: return parallel_heap(vm);
        case Collector::g1: return g1_heap(vm, heap.pointer(), jdk);
        case Collector::z: return z_heap(vm, heap.pointer(), false);
        case Collector::generational_z: return z_heap(vm, heap.pointer(), true);
        case Collector::shenandoah:
        case Collector::generational_shenandoah: return shenandoah_heap(vm, heap.pointer());
        default: return unknown;
    }
}

/// JDK 8's java.vm.version is HotSpot's own number, such as 25.472-b08. This is the one that `java -version` prints.
void read_version_of_8(JNIEnv* jni, char (&version)[80]) {
    const JavaClass type(jni, "sun/misc/Version");
    jfieldID field = type.static_field("java_runtime_version", "Ljava/lang/String;");
    auto* name = field != nullptr ? static_cast<jstring>(jni->GetStaticObjectField(type.get(), field)) : nullptr;
    const char* text = name != nullptr ? jni->GetStringUTFChars(name, nullptr) : nullptr;
    jni->ExceptionClear();
    std::snprintf(version, sizeof version, "%s", text != nullptr ? text : "1.8");
    if (text != nullptr) jni->ReleaseStringUTFChars(name, text);
}

void find_heap(const VmStructs& vm, VmFacts& facts) {
    RequiredFields required(vm);
    const Field heap = required.field({"Universe::_collectedHeap"});
    const Field reserved = required.field({"CollectedHeap::_reserved"});
    const Field start = required.field({"MemRegion::_start"});
    const Field words = required.field({"MemRegion::_word_size"});
    if (!required.all_found()) return;
    facts.heap_from = start.size(reserved.in(heap.pointer()));
    facts.heap_to = facts.heap_from + words.size(reserved.in(heap.pointer())) * sizeof(void*);
}

const char* either(const char* reason, const char* other) { return *reason != '\0' ? reason : other; }

constexpr const char* only_in_logs_of_8 =
    "JDK 8 reports this only in its own log; replay one written with -XX:+PrintGCDetails";

/// Why cards cannot be counted, or "".
const char* why_no_cards(Collector collector, const Heap& heap, const char* no_log) {
    switch (collector) {
        case Collector::serial:
        case Collector::cms:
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

// JVMTI has a property as the JVM was started with it, and needs no room in the heap.
Property::Property(const Jvm& jvm, JNIEnv* jni, const char* name) {
    if (jvmtiEnv* jvmti = jvm.jvmti) {
        JvmtiText value(jvmti);
        jvmti->GetSystemProperty(name, value.place());
        std::snprintf(text_, sizeof text_, "%s", value.text());
        return;
    }
    jstring key = jni->NewStringUTF(name);
    jni->ExceptionClear();
    if (key == nullptr) return;
    auto* value = static_cast<jstring>(
        JavaClass(jni, "java/lang/System").call_static("getProperty", "(Ljava/lang/String;)Ljava/lang/String;", key));
    if (const char* text = value != nullptr ? jni->GetStringUTFChars(value, nullptr) : nullptr) {
        std::snprintf(text_, sizeof text_, "%s", text);
        jni->ReleaseStringUTFChars(value, text);
    }
    jni->ExceptionClear();
    jni->DeleteLocalRef(value);
    jni->DeleteLocalRef(key);
}

void Jvm::open(JavaVM* its_vm, JNIEnv* jni) {
    vm = its_vm;
    const Property specification(*this, jni, "java.vm.specification.version");
    std::from_chars(specification.text(), specification.text() + std::strlen(specification.text()), jdk);
    // JDK 8 says "1.8", and the probe cannot start before that. JNI's version follows the JDK's only now and then.
    jdk = std::max({jdk, 8, jni->GetVersion() >> 16});
    in_libjvm = reinterpret_cast<const void*>(vm->functions->GetEnv);
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%s/lib/libjava.so", Property(*this, jni, "java.home").text());
    void* libjava = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    // JDK 8 has a folder for each kind of machine.
    if (libjava == nullptr) libjava = dlopen("libjava.so", RTLD_LAZY | RTLD_NOLOAD);
    if (libjava != nullptr) in_libjava = dlsym(libjava, "Java_java_lang_Runtime_gc");
    if (other_jvm_named(Property(*this, jni, "java.vm.name").text()) == nullptr) structs.open(in_libjvm);
    is_hotspot = structs.found();
    std::snprintf(version, sizeof version, "%.79s", Property(*this, jni, "java.vm.version").text());
    if (is_hotspot && jdk == 8) read_version_of_8(jni, version);
    collector = collector_of(structs, jdk);
    heap = &heap_of(structs, collector, jdk);
    counters.open(structs);
    if (is_hotspot && jdk == 8) has_named_threads = name_gc_threads(*this);
    const Address workers = collects_in_pauses(collector) ? structs.flag("ParallelGCThreads") : nullptr;
    if (workers != nullptr) pause_workers = collector == Collector::serial ? 0 : peek<std::uint32_t>(workers);
    // ZGC starts all of its threads with the JVM.
    if (collector == Collector::z || collector == Collector::generational_z) pause_workers = 0;
}

static void add_heap_facts(const VmStructs& structs, ProcessStart& start) {
    if (const Address most = structs.flag("MaxHeapSize")) start.heap_max_bytes(peek<std::size_t>(most));
    const Field universe = structs.field({"Universe::_collectedHeap"});
    const Field collections = structs.field({"CollectedHeap::_total_collections"});
    if (universe && collections) start.unobserved_cycles(collections.word(universe.pointer()));
}

void Jvm::publish_process_start(const Link::Use& link, JNIEnv* jni, const Obstacles& obstacles, bool attached) const {
    const char* no_log = obstacles.log;
    const char* no_stops = obstacles.stops;
    VmFacts facts{collector, *no_stops == '\0', attached, static_cast<std::uint32_t>(is_hotspot ? jdk : 0)};
    find_heap(structs, facts);
    link.send(vm_record, facts);
    const bool pausing = collects_in_pauses(collector);
    const auto logged_since = [&](int first, const char* reason) { return jdk < first ? reason : no_log; };
    const char* no_cards = why_no_cards(collector, *heap, logged_since(9, only_in_logs_of_8));
    const char* no_merged_cards =
        collector == Collector::g1 ? logged_since(first_jdk_logging_merged_cards, "G1 does not count it before JDK 14")
                                   : no_cards;
    const bool shenandoah = collector == Collector::shenandoah || collector == Collector::generational_shenandoah;
    const char* no_stalls = shenandoah && structs.flag("ShenandoahPacing") == nullptr ? no_pacing
                            : pausing ? logged_since(9, "JDK 8 does not time the waits for JNI critical sections")
                                      : no_log;
    const char* no_gc_threads =
        collector == Collector::unknown ? "gctap does not know this collector's threads"
        : has_named_threads
            ? ""
            : "this JVM's GC threads cannot be told from its others; a later update of JDK 8 names them";
    const char* no_requester = jdk == 8
                                   ? "JDK 8 shows only who calls System.gc(); JDK 11 and later name every requester"
                               : pausing ? no_log
                                         : either(no_log, obstacles.gc_calls);
    const char* no_counters = counters.has_buffers() ? "" : "-XX:-UsePerfData or -XX:-UseTLAB is set";
    const auto gives = [this](const char* name, const char* reason = "") {
        return Capability().name(name).reason(is_hotspot || *reason == '\0' ? reason : not_hotspot);
    };
    const Capability capabilities[] = {
        gives("cycle_start", pausing ? obstacles.pauses : no_log),
        gives("cycle_end", pausing ? obstacles.pauses : no_log),
        gives("pause_start", obstacles.pauses),
        gives("pause_end", obstacles.pauses),
        gives("stop", no_stops),
        gives("stall", no_stalls),
        gives("threads", obstacles.thread_bytes),
        gives("heap_regions", !heap->has_regions ? unnamed
                              : pausing          ? ""
                                                 : no_log),
        gives("card_cleaning", no_cards),
        gives("card_refinement", collector == Collector::g1
                                     ? logged_since(first_jdk_logging_refinement, "G1 does not report it before JDK 15")
                                     : "only G1 refines cards between pauses"),
        gives("cpu_sample", no_gc_threads),
        gives("last_thread", no_stops),
        gives("requester", no_requester),
        gives("remembered_set", pausing ? no_merged_cards : "this collector does not count one"),
        gives("buffers", pausing ? no_counters : "this collector does not count them at its pauses"),
        gives("sampling", obstacles.sampler),
        gives("allocation_sample", obstacles.sampler),
        gives("survivors", either(obstacles.survivors, pausing ? "" : no_log)),
        gives("stacks", *obstacles.gc_calls == '\0' ? "" : obstacles.stack_walker),
        gives("native", obstacles.stack_walker),
        gives("native_sites", obstacles.stack_walker),
        gives("thread_sites", obstacles.stack_walker),
        gives("memory_use", is_hotspot ? "" : not_hotspot),
        gives("out_of_memory", obstacles.failures),
        gives("phases", pausing ? logged_since(9, only_in_logs_of_8) : "this collector's pauses have no phases"),
        gives("pause_waits", pausing ? either(no_stops, either(no_gc_threads, obstacles.waits))
                                     : "this collector's threads also work between its pauses"),
    };

    const Property name(*this, jni, "java.vm.name");
    const char* other = other_jvm_named(name.text());
    const Property command(*this, jni, "sun.java.command");
    const std::string_view main = title_of(command.text(), Property(*this, jni, "java.class.path").text());
    char title[256] = {};
    std::memcpy(title, main.data(), std::min(main.size(), sizeof title - 1));

    ProcessStart start{Ns(gctap_now())};
    const Settings settings(structs, jdk, collector);
    start.title(title).settings(settings.list());
    start.runtime(is_hotspot ? "HotSpot" : other != nullptr ? other : either(name.text(), "JVM")).version(version);
    // JDK 8 can pair the young collector of CMS with the old one of Serial.
    const bool parnew = collector == Collector::serial && structs.flag_is_on("UseParNewGC");
    start.collector(parnew ? "ParNew" : name_of(collector)).capabilities(capabilities);
    add_heap_facts(structs, start);
    gctap_publish(&link.source, &start.raw.event);
}

}  // namespace gctap::hotspot
