// The probe's life: it connects, follows the demand, and leaves. Whatever fails here, the JVM runs on.
#include <climits>
#include <cstdio>

#include "gauges.h"
#include "pause_watch.h"
#include "runtimes/shared/any_libc.h"
#include "runtimes/shared/jvmti/allocation_sampler.h"
#include "runtimes/shared/jvmti/gc_calls.h"
#include "runtimes/shared/jvmti/lock.h"
#include "runtimes/shared/jvmti/memory_failures.h"
#include "runtimes/shared/jvmti/probe_thread.h"
#include "runtimes/shared/jvmti/reader_watch.h"
#include "runtimes/shared/jvmti/wrap.h"

namespace gctap::openj9 {
namespace {

constexpr int polls_per_listing = 5;

struct Probe {
    Link link;
    Jvm jvm;
    OwnStack own_stack{jvm};
    AllocationSampler sampler{jvm, own_stack};
    PauseWatch pauses{jvm};
    MemoryGauges gauges;
    ReaderWatch reader;
    TimeBudget listings;
    bool prepared = false;
    bool knows_gc_threads = false;
    bool subscribed = false;
    bool has_thread = false;
    std::atomic<pid_t> unreported_exit = 0;  ///< the pid of the process, until it has said that it ends
    int polls_until_listing = 0;
    char how_to_sample[PATH_MAX + 128] = {};
};

constinit Probe probe;

void send_final_report(const Link::Use& link, JNIEnv* jni) {
    probe.sampler.send_survivors(link, jni);
    probe.gauges.follow(link, probe.jvm, jni);
    if (link.wants(GCTAP_HOOK_THREADS)) send_all_threads(link, probe.jvm, jni);
}

void JNICALL on_death(jvmtiEnv* /*jvmti*/, JNIEnv* jni) {
    const Lock lock;
    // The child of a fork has its parent's ring.
    if (probe.unreported_exit.exchange(0) != getpid()) return;
    const Link::Use link(probe.link);
    if (lock) send_final_report(link, jni);
    probe.pauses.publish_cpu(link, Moment::exit);
}

void JNICALL on_exhaustion(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jint flags, const void* /*unused*/, const char* message) {
    const Link::Use link(probe.link);
    if (!link.wants(GCTAP_HOOK_OUT_OF_MEMORY) || on_probe_thread() || jni->ExceptionCheck() != 0) return;
    const bool of_heap = (flags & JVMTI_RESOURCE_EXHAUSTED_JAVA_HEAP) != 0;
    StackText text = probe.own_stack.begin(jni, message != nullptr ? message : "");
    probe.own_stack.add_frames(jni, text);
    if (!probe.jvm.exits_on_failure) return send_failure(link, text, of_heap ? MemoryKind::heap : MemoryKind::native);
    StackHeader header = header_now(StackReason::terminal_failure);
    header.memory = of_heap ? MemoryKind::heap : MemoryKind::native;
    text.send(link, header);
}

void on_thread(JNIEnv* jni, ThreadChange change) {
    if (const Link::Use link(probe.link); link.wanted()) send_thread(link, probe.jvm, jni, nullptr, change);
}

jvmtiEventCallbacks callbacks() {
    jvmtiEventCallbacks calls{};
    calls.VMDeath = on_death;
    calls.ResourceExhausted = on_exhaustion;
    calls.GarbageCollectionStart = [](jvmtiEnv*) { probe.pauses.on_collection(Link::Use(probe.link), true); };
    calls.GarbageCollectionFinish = [](jvmtiEnv*) { probe.pauses.on_collection(Link::Use(probe.link), false); };
    calls.ThreadStart = [](jvmtiEnv*, JNIEnv* jni, jthread) { on_thread(jni, ThreadChange::started); };
    calls.ThreadEnd = [](jvmtiEnv*, JNIEnv* jni, jthread) { on_thread(jni, ThreadChange::ended); };
    calls.SampledObjectAlloc = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject object, jclass type, jlong bytes) {
        probe.sampler.on_sample(Link::Use(probe.link), jni, object, type, bytes);
    };
    return calls;
}

void switch_events(jvmtiEventMode mode) {
    for (const jvmtiEvent event :
         {JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_RESOURCE_EXHAUSTED, JVMTI_EVENT_THREAD_START, JVMTI_EVENT_THREAD_END}) {
        probe.jvm.jvmti.load()->SetEventNotificationMode(mode, event, nullptr);
    }
}

jvmtiError JNICALL on_stanza(jvmtiEnv* /*jvmti*/, const char* text, jlong length, void* /*unused*/) {
    const int saved_errno = errno;
    probe.pauses.on_stanza(Link::Use(probe.link), {text, static_cast<std::size_t>(length)});
    errno = saved_errno;
    return JVMTI_ERROR_NONE;
}

/// Returns why the stanzas cannot be had, or "". A subscription is never ended: the JVM would free it while a
/// collection may be using it, and would go on making the stanzas in any case.
const char* subscribe(bool attached) {
    if (probe.jvm.was_given("verboseFormat=deprecated"))
        return "under -Xgc:verboseFormat=deprecated, OpenJ9 tells of its pauses only after they have ended";
    // A subscription would switch the program's own log on again. That flag cannot be confirmed, so it is read only if
    // some of the program has run.
    if ((attached || probe.jvm.has_java_agent) && probe.jvm.structures.log_was_switched_off())
        return "the program has switched verbose GC off";
    void* subscription = nullptr;
    void (*alarm)(jvmtiEnv*, void*, void*) = [](jvmtiEnv*, void*, void*) {};
    probe.subscribed = probe.subscribed || probe.jvm.subscribe(probe.jvm.jvmti, "gctap", on_stanza, alarm, nullptr,
                                                               &subscription) == JVMTI_ERROR_NONE;
    return probe.subscribed ? "" : "the JVM refused a subscription to its verbose GC log";
}

/// Returns whether gctap still wants us.
bool poll_demand(JNIEnv* jni) {
    const Link::Use link(probe.link);
    probe.reader.poll(link);
    if (probe.reader.has_gone(link, false)) return false;
    probe.sampler.follow(link, jni);
    if (!link.wanted()) return true;
    probe.pauses.publish_cpu(link, Moment::unknown);
    std::uint64_t* shared = link.source.ring->shared;
    if (__atomic_exchange_n(&shared[final_report_asked], 0, __ATOMIC_ACQUIRE) != 0) {
        send_final_report(link, jni);
        __atomic_store_n(&shared[final_report_sent], 1, __ATOMIC_RELEASE);
    }
    if (--probe.polls_until_listing > 0) return true;
    probe.polls_until_listing = polls_per_listing;
    probe.gauges.follow(link, probe.jvm, jni);
    // Nothing tells us when a thread is renamed.
    probe.listings.spend([&] { send_all_threads(link, probe.jvm, jni); });
    return true;
}

void disconnect(JNIEnv* jni) {
    switch_events(JVMTI_DISABLE);
    probe.sampler.stop(jni);
    probe.link.disconnect();
    stop_watching_library_failures();
    AnyWrap::remove_all();
}

/// Returns whether the probe's thread has more to do.
bool poll(JNIEnv* jni) {
    const Lock lock;
    if (!lock || probe.unreported_exit == 0) return true;
    if (probe.link.open() && !poll_demand(jni)) disconnect(jni);
    return probe.has_thread = probe.link.open();
}

bool take_jvmti(JavaVM* vm) {
    jvmtiEnv* jvmti = probe.jvm.jvmti;
    if (jvmti == nullptr && vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) != JNI_OK) return false;
    probe.jvm.jvmti = jvmti;
    return true;
}

/// Returns "" if the JVM has one.
const char* why_no_sampler() {
    jvmtiCapabilities possible{};
    probe.jvm.jvmti.load()->GetPotentialCapabilities(&possible);
    if (possible.can_generate_sampled_object_alloc_events != 0) return "";
    if (probe.jvm.is_jdk_8) return "JDK 8 has no allocation sampler; JDK 11 and later have one";
    if (probe.jvm.uses("metronome")) return "Metronome has no allocation sampler";
    // In a container, the probe that was attached is a copy, under another name and soon removed.
    Dl_info own{};
    const bool stays = dladdr(&probe, &own) != 0 && std::string_view(own.dli_fname).ends_with("/openj9.so");
    std::snprintf(probe.how_to_sample, sizeof probe.how_to_sample,
                  "OpenJ9 samples allocations only if an agent asks as it starts; give it -agentpath:%s",
                  stays ? own.dli_fname : "FILE, where FILE is a copy of gctap's probes/openj9.so");
    return probe.how_to_sample;
}

bool prepare(JavaVM* vm, JNIEnv* jni) {
    probe.jvm.vm = vm;
    if (!take_jvmti(vm) || !probe.jvm.open(jni)) return false;
    jvmtiEnv* jvmti = probe.jvm.jvmti;
    const auto can = [&](const jvmtiCapabilities& wanted) {
        return jvmti->AddCapabilities(&wanted) == JVMTI_ERROR_NONE;
    };
    const jvmtiEventCallbacks calls = callbacks();
    if (!can({.can_generate_garbage_collection_events = 1}) ||
        jvmti->SetEventCallbacks(&calls, sizeof calls) != JVMTI_ERROR_NONE) {
        return false;
    }
    can({.can_get_source_file_name = 1});
    can({.can_get_line_numbers = 1});
    probe.jvm.reports_failures =
        can({.can_generate_resource_exhaustion_heap_events = 1, .can_generate_resource_exhaustion_threads_events = 1});
    probe.own_stack.open(jni, nullptr);
    probe.knows_gc_threads = probe.pauses.find_gc_threads();

    probe.sampler.open({.why_not = why_no_sampler(), .at_even_steps = true, .large_bytes = large_object_bytes - 1});
    return true;
}

/// Opens each route into the JVM, and says which are closed.
Jvm::Obstacles open_routes(JNIEnv* jni, bool attached) {
    const char* no_log = subscribe(attached);
    // These stay on with the subscription, so that the watch always knows whether a pause is under way.
    for (const jvmtiEvent event : {JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, JVMTI_EVENT_GARBAGE_COLLECTION_START})
        probe.jvm.jvmti.load()->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
    switch_events(JVMTI_ENABLE);
    const void* in_libjava = probe.jvm.in_libjava;
    if (in_libjava != nullptr) watch_library_failures(probe.link, probe.own_stack, in_libjava, jni);
    const bool sees_calls = in_libjava != nullptr && watch_gc_calls(probe.link, probe.own_stack, in_libjava);
    return {no_log, probe.sampler.why_not(), sees_calls ? "" : "the probe cannot see this JVM's calls of System.gc()",
            probe.knows_gc_threads ? "" : "the JVM cannot list its threads in /proc"};
}

AttachResult connect(JavaVM* vm, JNIEnv* jni, const char* address, bool attached) {
    const Lock lock;
    if (!lock) return no_answer;
    probe.prepared = probe.prepared || prepare(vm, jni);
    if (!probe.prepared) return unusable_jvm;
    if (probe.link.open()) {
        if (!probe.reader.has_gone(Link::Use(probe.link), true) && !probe.reader.is_stopped()) return already_traced;
        disconnect(jni);
    }
    if (!probe.link.connect(address, attached ? nullptr : getenv(PROBE_FALLBACK_VARIABLE), "openj9")) return no_answer;
    probe.reader = {};
    probe.unreported_exit = getpid();
    probe.gauges.reset();
    probe.has_thread = probe.has_thread || start_probe_thread(probe.jvm, jni, poll);
    if (!probe.has_thread) {
        disconnect(jni);
        return unusable_jvm;
    }
    const Link::Use link(probe.link);
    // The first account of resident memory, from which growth is counted, follows at once.
    share_class_bytes(link, probe.jvm);
    // An agent's premain can run long enough to collect, and the probe comes only after it.
    const bool is_late = attached || probe.jvm.structures.has_seen_a_collection(reinterpret_cast<Address>(jni));
    probe.jvm.publish_process_start(link, open_routes(jni, attached), is_late);
    probe.pauses.publish_cpu(link, Moment::unknown);
    probe.sampler.follow(link, jni);
    send_all_threads(link, probe.jvm, jni, is_late ? ThreadChange::found : ThreadChange::listed);
    return connected;
}

AttachResult start(JavaVM* vm, const char* address, bool attached) {
    return in_local_frame(vm, [&](JNIEnv* jni) { return connect(vm, jni, address, attached); });
}

/// The JVM shuts its sampler off for good, unless some agent has held it in the phase in which agents load.
void reserve_sampler(JavaVM* vm) {
    if (!take_jvmti(vm)) return;
    jvmtiEnv* jvmti = probe.jvm.jvmti;
    const jvmtiCapabilities sampler{.can_generate_sampled_object_alloc_events = 1};
    if (jvmti->AddCapabilities(&sampler) == JVMTI_ERROR_NONE) jvmti->RelinquishCapabilities(&sampler);
}

}  // namespace
}  // namespace gctap::openj9

/// The JVM calls this if the user has named the probe in -agentpath, which is how one asks for samples.
extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* /*options*/, void* /*reserved*/) {
    gctap::openj9::reserve_sampler(vm);
    return JNI_OK;
}

/// The preloaded library calls this on the thread that has just created the JVM.
extern "C" JNIEXPORT void gctap_start_probe(JavaVM* vm) {
    gctap::openj9::start(vm, getenv(GCTAP_ADDRESS_VARIABLE), false);
}

/// `options` is gctap's address.
extern "C" JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* /*reserved*/) {
    return gctap::openj9::start(vm, options, true);
}
