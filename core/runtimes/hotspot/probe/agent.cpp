// The probe's life: it connects, follows the demand, and leaves. Whatever fails here, the JVM runs on.
#include "event_notes.h"
#include "jvmti_events.h"
#include "log_watch.h"
#include "memory_failures.h"
#include "memory_gauges.h"
#include "native_memory.h"
#include "private_log.h"
#include "runtimes/shared/jvmti/gc_calls.h"
#include "runtimes/shared/jvmti/lock.h"
#include "runtimes/shared/jvmti/probe_thread.h"
#include "runtimes/shared/jvmti/reader_watch.h"
#include "runtimes/shared/jvmti/wrap.h"
#include "sampler_traits.h"
#include "stop_waits.h"
#include "stop_watch.h"

namespace gctap::hotspot {
namespace {

constexpr int polls_per_reading = 5;

struct Probe : Parts {
    PrivateLog log;
    MemoryGauges gauges;
    ReaderWatch reader;
    bool prepared = false;
    bool has_thread = false;
    bool has_log = false;
    std::atomic<pid_t> unreported_exit = 0;  ///< the pid of the process, until it has said that it ends
    int polls_until_reading = 0;
    std::int64_t pauses_at_last_poll = 0;
    TimeBudget thread_readings;
    TimeBudget thread_listings;
};

constinit Probe probe;

/// `jni` is null once the JVM has stopped for good.
void send_final_report(const Link::Use& link, JNIEnv* jni) {
    probe.pauses.send_regions_at_exit(link);
    if (jni != nullptr) {
        probe.sampler.send_survivors(link, jni);
        probe.gauges.follow(link, jni, probe.jvm, true);
        probe.threads.send_names(link, jni);
    }
    if (link.wants(GCTAP_HOOK_THREADS)) probe.threads.send_bytes(link);
}

void report_exit(JNIEnv* jni) {
    // The child of a fork has its parent's ring.
    if (probe.unreported_exit.exchange(0) != getpid()) return;
    const Link::Use link(probe.link);
    send_final_report(link, jni);
    if (link.wants(GCTAP_HOOK_CPU_SAMPLE)) PauseWatch::send_cpu_at_exit(link);
}

void on_death(JNIEnv* jni) {
    const Lock lock;
    report_exit(lock ? jni : nullptr);
}

// Without JVMTI, these are the last moments at which the probe can call the JVM. After the second, it still runs for as
// long as the program's other threads do.
constinit Wrap<void(jint)> halt;
constinit Wrap<jint(JavaVM*)> destroy_vm;

void on_halt(jint status) {
    if (!probe.jvmti_reports_threads) on_death(probe.own_stack.jni());
    halt(status);
}

jint JNICALL on_destroy_vm(JavaVM* vm) {
    // This is also the first thing that the JVM's own function does.
    JavaVMAttachArgs arguments{JNI_VERSION_1_8, const_cast<char*>("DestroyJavaVM"), nullptr};
    JNIEnv* jni = nullptr;
    if (vm->AttachCurrentThread(reinterpret_cast<void**>(&jni), &arguments) == JNI_OK && jni->ExceptionCheck() == 0) {
        if (const Lock lock; lock) {
            const Link::Use link(probe.link);
            probe.gauges.follow(link, jni, probe.jvm, true);
            // A thread that was just joined notes its end only after it has let the JVM exit, which can be too late.
            if (link.wants(GCTAP_HOOK_THREADS)) probe.threads.send_bytes(link);
        }
    }
    return destroy_vm(vm);
}

__attribute__((destructor)) void on_exit_of_process() { report_exit(nullptr); }

bool has_prompt_log() { return probe.has_log && probe.log.is_prompt(); }

bool needs_jvmti(const Link::Use& link) {
    return link.wants_detail(GCTAP_DETAIL_SAMPLING) || (link.wants_depth() && !has_prompt_log()) ||
           (link.wants_detail(GCTAP_DETAIL_STACKS) && !probe.walker.usable());
}

/// Whether only a line of the log can show the start of a pause.
bool needs_pause_starts(const Link::Use& link) {
    return probe.jvm.jvmti == nullptr && probe.log.is_prompt() && probe.pauses.reads_inside_pauses(link);
}

/// Starts or stops the work that is done only on demand.
void follow_demand(const Link::Use& link, JNIEnv* jni) {
    if (needs_jvmti(link)) take_jvmti(probe, probe.jvm.vm, on_death);
    // The watch on JDK 8's stops must not begin before the events that it counts on.
    follow_jvmti_events(probe.pauses.reads_inside_pauses(link) || !has_prompt_log() ||
                        probe.jvm.jdk < first_jdk_logging_last_thread);
    probe.log.follow(jni, link, needs_pause_starts(link));
    if (link.wants(GCTAP_HOOK_OUT_OF_MEMORY) || link.wants(GCTAP_HOOK_HEAP_HOLDERS)) watch_memory_failures(probe, jni);
    probe.last_thread.follow(link, probe.jvm);
    probe.watches_stops ? follow_stop_watch(link) : follow_log_watch(probe, link, has_prompt_log());
    const std::int64_t pauses = probe.pauses.pauses();
    probe.gauges.follow(link, jni, probe.jvm, pauses != probe.pauses_at_last_poll);
    probe.pauses_at_last_poll = pauses;
    probe.sampler.follow(link, jni);
    follow_native_memory(probe, link, jni, probe.log);
    if (link.wants(GCTAP_HOOK_CPU_SAMPLE)) probe.pauses.look_for_gc_threads();
}

void follow_threads(const Link::Use& link, JNIEnv* jni) {
    // An event waits for these names, so they are not put off.
    if (probe.threads.take_request_for_names()) probe.threads.send_names(link, jni);
    // Nothing tells us when a thread is renamed.
    bool names = link.wants_detail(GCTAP_DETAIL_LAST_THREAD) || link.wants_detail(GCTAP_DETAIL_REQUESTER) ||
                 link.wants_detail(GCTAP_DETAIL_STACKS) || probe.threads.has_unnamed();
    if (link.wants(GCTAP_HOOK_THREADS) && --probe.polls_until_reading <= 0) {
        probe.thread_readings.spend([&] {
            probe.polls_until_reading = polls_per_reading;
            names = probe.threads.send_bytes(link) || names;
        });
    }
    if (names) probe.thread_listings.spend([&] { probe.threads.send_names(link, jni); });
}

/// Returns whether gctap still wants us.
bool poll_demand(JNIEnv* jni) {
    const Link::Use link(probe.link);
    probe.reader.poll(link);
    if (probe.reader.has_gone(link, false)) return false;
    follow_demand(link, jni);
    if (!link.wanted()) return true;
    std::uint64_t* shared = link.source.ring->shared;
    if (__atomic_exchange_n(&shared[final_report_asked], 0, __ATOMIC_ACQUIRE) != 0) {
        send_final_report(link, jni);
        __atomic_store_n(&shared[final_report_sent], 1, __ATOMIC_RELEASE);
    }
    follow_threads(link, jni);
    return true;
}

/// Puts everything back but the log, which may have to wait.
void disconnect(JNIEnv* jni) {
    leave_stop_watch();
    stop_jvmti_events();
    probe.sampler.stop(jni);
    stop_native_memory();
    probe.link.disconnect();
    stop_watching_library_failures();
    probe.last_thread.leave();
    AnyWrap::remove_all();
}

/// Returns whether the probe's thread has more to do.
bool poll(JNIEnv* jni) {
    const Lock lock;
    if (!lock || probe.unreported_exit == 0) return true;
    if (probe.link.open() && !poll_demand(jni)) disconnect(jni);
    return probe.has_thread = probe.link.open() || !probe.log.close(jni);
}

bool prepare(JavaVM* vm, JNIEnv* jni) {
    if (!Jvm::is_slowed_by_jvmti(jni) && !take_jvmti(probe, vm, on_death)) return false;
    probe.jvm.open(vm, jni);
    if (!probe.jvm.is_hotspot && !take_jvmti(probe, vm, on_death)) return false;
    probe.threads.open(probe.jvm, jni);
    probe.log.prepare(probe.jvm, jni, on_log_lines);
    probe.walker.open(probe.jvm.structs, probe.jvm.jdk);
    probe.own_stack.open(
        jni, [](StackText& text, int depth) { probe.walker.add_frames(probe.threads.current(), text, depth); });
    probe.sampler.open(sampler_traits_of(probe.jvm));
    probe.last_thread.open(probe.jvm, probe.threads);
    return true;
}

/// Opens each route into the JVM that the demand needs, and says which are closed.
Obstacles open_routes(const Link::Use& link, JNIEnv* jni) {
    follow_log_watch(probe, link, probe.log.is_prompt());
    const char* no_log = probe.log.open(jni, link, needs_pause_starts(link));
    probe.has_log = no_log == nullptr;
    if (needs_jvmti(link)) take_jvmti(probe, probe.jvm.vm, on_death);
    const bool has_jvmti = probe.jvm.jvmti != nullptr;
    if (!has_jvmti) {
        halt.import(probe.jvm.in_libjava, "JVM_Halt", on_halt);
        destroy_vm.entry(probe.jvm.vm->functions->DestroyJavaVM, on_destroy_vm);
    }
    const char* no_notes = watch_event_notes(probe);
    const char* no_stops = no_log;
    if (probe.jvm.is_hotspot && probe.jvm.jdk == 8) {
        no_stops = *no_notes != '\0' ? no_notes : open_stop_watch(probe);
        probe.watches_stops = no_stops == nullptr;
    }
    Obstacles obstacles{};
    obstacles.log = no_log != nullptr ? no_log : "";
    obstacles.stops = no_stops != nullptr ? no_stops : "";
    obstacles.pauses = has_jvmti || probe.has_log
                           ? ""
                           : "without the JVM's log, only JVMTI shows pauses, and it slows virtual threads; to allow "
                             "that, add a tracer that takes stacks, such as sites";
    obstacles.waits = probe.has_log && !has_prompt_log() ? "the JVM writes its log late; run it without -Xlog:async"
                                                         : StopWaits::why_not();
    obstacles.thread_bytes = has_jvmti || *no_notes == '\0' ? probe.threads.why_no_bytes() : no_notes;
    obstacles.sampler = probe.sampler.why_not();
    obstacles.survivors = probe.sampler.why_no_survivors();
    obstacles.failures = no_notes;
    const bool sees_calls = probe.jvm.is_hotspot && watch_gc_calls(probe.link, probe.own_stack, probe.jvm.in_libjava);
    obstacles.gc_calls = sees_calls ? "" : "the probe cannot see this JVM's calls of System.gc()";
    obstacles.stack_walker = probe.walker.usable() ? "" : unnamed;
    return obstacles;
}

bool is_traced() {
    const Link::Use link(probe.link);
    return !probe.reader.has_gone(link, true) && !probe.reader.is_stopped();
}

AttachResult connect(JavaVM* vm, JNIEnv* jni, const char* address, bool attached) {
    const Lock lock;
    if (!lock) return no_answer;
    probe.prepared = probe.prepared || prepare(vm, jni);
    if (!probe.prepared) return unusable_jvm;
    if (probe.link.open()) {
        if (is_traced()) return already_traced;
        disconnect(jni);
    }
    if (!probe.link.connect(address, attached ? nullptr : getenv(PROBE_FALLBACK_VARIABLE), "hotspot")) return no_answer;
    probe.reader = {};
    probe.unreported_exit = getpid();
    probe.gauges.reset();
    probe.threads.reset();
    if (Link::Use(probe.link).wants_detail(GCTAP_DETAIL_SAMPLING)) take_jvmti(probe, vm, on_death);
    probe.has_thread = probe.has_thread || start_probe_thread(probe.jvm, jni, poll);
    if (!probe.has_thread) {
        disconnect(jni);
        return unusable_jvm;
    }
    const Link::Use link(probe.link);
    probe.jvm.publish_process_start(link, jni, open_routes(link, jni), attached);
    follow_demand(link, jni);
    probe.threads.send_names(link, jni);
    return connected;
}

AttachResult start(JavaVM* vm, const char* address, bool attached) {
    return in_local_frame(vm, [&](JNIEnv* jni) { return connect(vm, jni, address, attached); });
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
