#include "jvmti_events.h"

#include "stop_watch.h"

namespace gctap::hotspot {
namespace {

Parts* probe = nullptr;
void (*report_death)(JNIEnv*) = nullptr;

/// While `reported` is set, the other route keeps silent, so nothing is reported twice.
void switch_events(std::atomic<bool>& reported, bool on, std::initializer_list<jvmtiEvent> events) {
    if (reported == on) return;
    reported = true;
    for (const jvmtiEvent event : events)
        probe->jvm.jvmti.load()->SetEventNotificationMode(on ? JVMTI_ENABLE : JVMTI_DISABLE, event, nullptr);
    reported = on;
}

void switch_events(bool threads, bool pauses) {
    if (probe == nullptr) return;
    switch_events(probe->jvmti_reports_threads, threads,
                  {JVMTI_EVENT_THREAD_START, JVMTI_EVENT_THREAD_END, JVMTI_EVENT_VM_DEATH});
    switch_events(probe->jvmti_reports_pauses, pauses,
                  {JVMTI_EVENT_GARBAGE_COLLECTION_START, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH});
}

jvmtiEventCallbacks callbacks() {
    jvmtiEventCallbacks calls{};
    calls.VMDeath = [](jvmtiEnv*, JNIEnv* jni) { report_death(jni); };
    calls.GarbageCollectionStart = [](jvmtiEnv*) {
        probe->watches_stops ? on_jvmti_pause_start() : probe->pauses.start(Link::Use(probe->link));
    };
    calls.GarbageCollectionFinish = [](jvmtiEnv*) {
        probe->watches_stops ? on_jvmti_pause_finish() : probe->pauses.finish(Link::Use(probe->link));
    };
    calls.ThreadStart = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
        probe->threads.send_change(Link::Use(probe->link), jni, thread, ThreadChange::started);
    };
    calls.ThreadEnd = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
        probe->threads.send_change(Link::Use(probe->link), jni, thread, ThreadChange::ended);
    };
    calls.SampledObjectAlloc = [](jvmtiEnv*, JNIEnv* jni, jthread, jobject object, jclass type, jlong bytes) {
        probe->sampler.on_sample(Link::Use(probe->link), jni, object, type, bytes);
    };
    return calls;
}

}  // namespace

bool take_jvmti(Parts& parts, JavaVM* vm, void (*on_death)(JNIEnv*)) {
    if (parts.jvm.jvmti != nullptr) return true;
    jvmtiEnv* jvmti = nullptr;
    if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) != JNI_OK) return false;
    jvmtiCapabilities pauses{};
    pauses.can_generate_garbage_collection_events = 1;
    const jvmtiEventCallbacks calls = callbacks();
    if (jvmti->AddCapabilities(&pauses) != JVMTI_ERROR_NONE ||
        jvmti->SetEventCallbacks(&calls, sizeof calls) != JVMTI_ERROR_NONE) {
        jvmti->DisposeEnvironment();
        return false;
    }
    jvmtiCapabilities lines{};
    lines.can_get_source_file_name = 1;
    lines.can_get_line_numbers = 1;
    jvmti->AddCapabilities(&lines);
    probe = &parts;
    report_death = on_death;
    parts.jvm.jvmti = jvmti;
    return true;
}

void follow_jvmti_events(bool pauses) { switch_events(true, pauses); }

void stop_jvmti_events() { switch_events(false, false); }

}  // namespace gctap::hotspot
