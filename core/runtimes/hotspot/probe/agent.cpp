// The JVMTI agent. Whatever fails here, the JVM runs on.
#include "allocation_sampler.h"
#include "gc_calls.h"
#include "log_watch.h"
#include "memory_failures.h"
#include "memory_gauges.h"
#include "pause_watch.h"
#include "stop_watch.h"

namespace gctap::hotspot {
namespace {

/// The agent thread does what a pause cannot: it follows the demand, keeps the log small, and lists threads.
constexpr jlong poll_ms = 100;
constexpr int polls_per_reading = 5;
/// After this long without a heartbeat, gctap is taken to be stopped, and logging is off until it is back.
constexpr int most_polls_without_heartbeat = 30;

struct Probe : Parts {
    JavaVM* vm = nullptr;
    jvmtiEnv* jvmti = nullptr;
    /// Held for all work outside pauses and thread events. The agent thread sleeps on it, because the JVM delays its
    /// exit for a thread that sleeps in native code.
    jrawMonitorID monitor = nullptr;
    bool prepared = false;
    bool sees_gc_calls = false;
    const char* no_stop_watch = nullptr;  ///< on JDK 8, why its stops cannot be watched
    std::atomic<bool> watches_stops = false;
    bool dying = false;
    std::uint32_t connections = 0;
    std::uint64_t heartbeat = 0;
    int polls_without_heartbeat = 0;
    int polls_until_reading = 0;
    std::int64_t pauses_at_last_poll = 0;
    TimeBudget thread_listings;
    MemoryGauges gauges;
    PauseWatch pauses{jvm, threads};
    AllocationSampler sampler{jvm, own_stack};
};

constinit Probe probe;

struct Locked {
    Locked() { probe.jvmti->RawMonitorEnter(probe.monitor); }
    ~Locked() { probe.jvmti->RawMonitorExit(probe.monitor); }
};

void set_events(jvmtiEventMode mode) {
    for (const jvmtiEvent event : {JVMTI_EVENT_GARBAGE_COLLECTION_START, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH,
                                   JVMTI_EVENT_THREAD_START, JVMTI_EVENT_THREAD_END, JVMTI_EVENT_VM_DEATH}) {
        probe.jvmti->SetEventNotificationMode(mode, event, nullptr);
    }
}

void disconnect(JNIEnv* jni) {
    leave_stop_watch();
    set_events(JVMTI_DISABLE);
    probe.sampler.stop(jni);
    stop_watching_memory_failures(probe, probe.jvmti, jni);
    probe.log.close(jni);
    probe.link.disconnect();
}

void send_final_report(const Link::Use& link, JNIEnv* jni) {
    probe.pauses.send_regions_at_exit(link);
    probe.sampler.send_survivors(link, jni);
    probe.gauges.follow(link, jni, probe.jvm, true);
    if (link.wants(GCTAP_HOOK_THREADS)) probe.threads.send_list(link, jni, true, probe.connections);
}

/// Starts or stops the work that is done only on demand, apart from the log.
void follow_demand(const Link::Use& link, JNIEnv* jni) {
    if (link.wants(GCTAP_HOOK_OUT_OF_MEMORY)) watch_memory_failures(probe, probe.jvmti);
    probe.last_thread.follow(link, probe.jvm);
    if (probe.watches_stops) {
        follow_stop_watch(link);
    } else if (probe.jvm.is_hotspot && probe.jvm.jdk > 8) {
        follow_log_watch(probe, link);
    }
    const std::int64_t pauses = probe.pauses.pauses();
    probe.gauges.follow(link, jni, probe.jvm, pauses != probe.pauses_at_last_poll);
    probe.pauses_at_last_poll = pauses;
    probe.sampler.follow(link, jni);
}

/// Returns whether gctap still wants us.
bool poll_demand(JNIEnv* jni) {
    const Link::Use link(probe.link);
    if (__atomic_load_n(&link.source.ring->closed, __ATOMIC_ACQUIRE) != 0 || probe.log.reader_is_dead()) return false;
    const std::uint64_t heartbeat = __atomic_load_n(&link.source.ring->heartbeat, __ATOMIC_RELAXED);
    if (heartbeat != probe.heartbeat) probe.polls_without_heartbeat = 0;
    probe.heartbeat = heartbeat;
    const bool reader = probe.polls_without_heartbeat < most_polls_without_heartbeat;
    probe.polls_without_heartbeat += reader ? 1 : 0;

    probe.log.limit_size(probe.pauses.pauses(), probe.relay.lines());
    probe.log.follow(jni, link, reader);
    follow_demand(link, jni);
    if (!reader || !link.wanted()) return true;
    std::uint64_t* shared = link.source.ring->shared;
    if (__atomic_exchange_n(&shared[final_report_asked], 0, __ATOMIC_ACQUIRE) != 0) {
        send_final_report(link, jni);
        __atomic_store_n(&shared[final_report_sent], 1, __ATOMIC_RELEASE);
    }
    if (link.wants(GCTAP_HOOK_CPU_SAMPLE)) probe.pauses.look_for_gc_threads();
    // Nothing tells us when a thread is renamed.
    const bool names = link.wants_detail(GCTAP_DETAIL_LAST_THREAD) || link.wants_detail(GCTAP_DETAIL_REQUESTER) ||
                       link.wants_detail(GCTAP_DETAIL_STACKS);
    const bool bytes = link.wants(GCTAP_HOOK_THREADS) && --probe.polls_until_reading <= 0;
    if (names || bytes) {
        probe.thread_listings.spend([&] {
            if (bytes) probe.polls_until_reading = polls_per_reading;
            probe.threads.send_list(link, jni, bytes, probe.connections);
        });
    }
    return true;
}

void JNICALL work(jvmtiEnv* jvmti, JNIEnv* jni, void* /*argument*/) {
    probe.agent_thread = jni;
    const Locked locked;
    for (;;) {
        const bool active = probe.link.open() && !probe.dying;
        jvmti->RawMonitorWait(probe.monitor, active ? poll_ms : 0);
        if (probe.link.open() && !probe.dying && !poll_demand(jni)) disconnect(jni);
    }
}

bool start_agent_thread(JNIEnv* jni) {
    // In the system's own thread group, where the program does not count it among its threads.
    jint count = 0;
    jthreadGroup* groups = nullptr;
    if (probe.jvmti->GetTopThreadGroups(&count, &groups) != JVMTI_ERROR_NONE || count < 1) return false;
    jthreadGroup group = groups[0];
    probe.jvmti->Deallocate(reinterpret_cast<unsigned char*>(groups));
    jclass type = jni->FindClass("java/lang/Thread");
    jmethodID make =
        type != nullptr ? jni->GetMethodID(type, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V") : nullptr;
    jstring name = make != nullptr ? jni->NewStringUTF(agent_thread_name) : nullptr;
    jobject thread = name != nullptr ? jni->NewObject(type, make, group, name) : nullptr;
    jni->ExceptionClear();
    return thread != nullptr &&
           probe.jvmti->RunAgentThread(thread, work, nullptr, JVMTI_THREAD_NORM_PRIORITY) == JVMTI_ERROR_NONE;
}

AttachResult connect(JNIEnv* jni, const char* address, bool attached) {
    const Locked locked;
    if (!probe.prepared) {
        if (!start_agent_thread(jni)) return unusable_jvm;
        probe.jvm.open(probe.vm, probe.jvmti, jni);
        probe.threads.open(probe.jvm.structs, probe.jvmti, jni);
        probe.log.prepare(probe.vm, probe.jvmti, probe.jvm);
        probe.own_stack.open(probe.vm, probe.jvmti, jni);
        probe.sampler.open(probe.jvmti);
        probe.walker.open(probe.jvm.structs, probe.jvm.jdk);
        probe.sees_gc_calls = watch_gc_calls(probe);
        probe.last_thread.open(probe.jvm, probe.threads);
        if (probe.jvm.is_hotspot && probe.jvm.jdk == 8) {
            probe.no_stop_watch = open_stop_watch(probe, probe.pauses);
            probe.watches_stops = probe.no_stop_watch == nullptr;
        }
        probe.prepared = true;
    }
    if (probe.link.open()) {
        if (poll_demand(jni) && probe.polls_without_heartbeat < most_polls_without_heartbeat) return already_traced;
        disconnect(jni);
    }
    const char* no_log = probe.log.open(jni);
    if (!probe.link.connect(address, attached ? nullptr : getenv(PROBE_FALLBACK_VARIABLE), probe.log.descriptor())) {
        probe.log.close(jni);
        return no_answer;
    }
    ++probe.connections;
    probe.polls_without_heartbeat = 0;

    const Link::Use link(probe.link);
    probe.log.follow(jni, link, true);
    const char* no_stops = probe.watches_stops              ? nullptr
                           : probe.no_stop_watch != nullptr ? probe.no_stop_watch
                                                            : no_log;
    const Obstacles obstacles{no_log != nullptr ? no_log : "",
                              no_stops != nullptr ? no_stops : "",
                              probe.threads.has_bytes() ? "" : unnamed,
                              probe.sampler.why_not(),
                              probe.sees_gc_calls ? "" : "the probe cannot see this JVM's calls of System.gc()",
                              probe.walker.usable() ? "" : unnamed};
    probe.jvm.publish_process_start(link, probe.jvmti, obstacles, attached);
    probe.gauges.reset();
    // The watch on stops must not begin before the events that it counts on.
    if (probe.watches_stops) set_events(JVMTI_ENABLE);
    follow_demand(link, jni);
    if (link.wants(GCTAP_HOOK_CPU_SAMPLE)) probe.pauses.look_for_gc_threads();
    set_events(JVMTI_ENABLE);
    probe.threads.send_list(link, jni, false, probe.connections);
    probe.jvmti->RawMonitorNotifyAll(probe.monitor);
    return connected;
}

void JNICALL on_death(jvmtiEnv* /*jvmti*/, JNIEnv* jni) {
    const Locked locked;
    probe.dying = true;
    const Link::Use link(probe.link);
    send_final_report(link, jni);
    if (link.wants(GCTAP_HOOK_CPU_SAMPLE)) PauseWatch::send_cpu_at_exit(link);
}

bool join_jvm(JavaVM* vm) {
    if (probe.jvmti != nullptr) return true;
    jvmtiEnv* jvmti = nullptr;
    if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) != JNI_OK) return false;
    jvmtiCapabilities capabilities{};
    capabilities.can_generate_garbage_collection_events = 1;
    jvmtiEventCallbacks calls{};
    calls.VMDeath = on_death;
    calls.GarbageCollectionStart = [](jvmtiEnv*) {
        probe.watches_stops ? on_jvmti_pause_start() : probe.pauses.start(Link::Use(probe.link));
    };
    calls.GarbageCollectionFinish = [](jvmtiEnv*) {
        probe.watches_stops ? on_jvmti_pause_finish() : probe.pauses.finish(Link::Use(probe.link));
    };
    calls.ThreadStart = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
        probe.threads.send_change(Link::Use(probe.link), jni, thread, ThreadChange::started);
    };
    calls.ThreadEnd = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
        probe.threads.send_change(Link::Use(probe.link), jni, thread, ThreadChange::ended);
    };
    calls.SampledObjectAlloc = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject object, jclass type, jlong bytes) {
        probe.sampler.on_sample(Link::Use(probe.link), jni, object, type, bytes);
    };
    calls.ResourceExhausted = [](jvmtiEnv*, JNIEnv*, jint, const void*, const char* description) {
        on_resource_exhausted(description);
    };
    if (jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE ||
        jvmti->SetEventCallbacks(&calls, sizeof calls) != JVMTI_ERROR_NONE ||
        jvmti->CreateRawMonitor("gctap", &probe.monitor) != JVMTI_ERROR_NONE) {
        return false;
    }
    probe.vm = vm;
    probe.jvmti = jvmti;
    return true;
}

AttachResult start(JavaVM* vm, const char* address, bool attached) {
    JNIEnv* jni = nullptr;
    if (vm->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_8) != JNI_OK || !join_jvm(vm)) return unusable_jvm;
    if (jni->PushLocalFrame(16) != 0) {
        jni->ExceptionClear();
        return unusable_jvm;
    }
    const AttachResult result = connect(jni, address, attached);
    jni->PopLocalFrame(nullptr);
    return result;
}

}  // namespace
}  // namespace gctap::hotspot

/// The preloaded library calls this on the thread that has just created the JVM.
extern "C" JNIEXPORT void gctap_start_probe(JavaVM* vm) {
    gctap::hotspot::start(vm, getenv(GCTAP_ADDRESS_VARIABLE), false);
}

/// `options` is gctap's address.
extern "C" JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* /*reserved*/) {
    return gctap::hotspot::start(vm, options, true);
}
