// The thread must sleep inside the JVM, which delays its exit by 300 ms for a thread that is in native code.
#include "probe_thread.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <iterator>

#include "java_class.h"
#include "records.h"

// glibc 2.34 moved these from libpthread, so they have no version, for the reason that any_libc.h gives.
#pragma weak pthread_create
#pragma weak pthread_attr_setstacksize
__asm__(".symver pthread_create,pthread_create@; .symver pthread_attr_setstacksize,pthread_attr_setstacksize@");

namespace gctap::jvmti {
namespace {

constexpr jlong poll_ms = 100;

bool (*poll_once)(JNIEnv*) = nullptr;
std::atomic<pthread_t> thread_id{};

/// The group is read from its field, as a security manager can refuse getParent().
jobject system_thread_group(JNIEnv* jni) {
    const JavaClass thread(jni, "java/lang/Thread");
    jobject self = thread.call_static("currentThread", "()Ljava/lang/Thread;");
    jmethodID group_of = thread.method("getThreadGroup", "()Ljava/lang/ThreadGroup;");
    jfieldID parent_field = JavaClass(jni, "java/lang/ThreadGroup").field("parent", "Ljava/lang/ThreadGroup;");
    if (self == nullptr || group_of == nullptr || parent_field == nullptr) return nullptr;
    jobject group = jni->CallObjectMethod(self, group_of);
    jni->ExceptionClear();
    while (jobject parent = group != nullptr ? jni->GetObjectField(group, parent_field) : nullptr) group = parent;
    return group;
}

void JNICALL work_as_agent(jvmtiEnv* jvmti, JNIEnv* jni, void* bed) {
    thread_id = pthread_self();
    auto* monitor = static_cast<jrawMonitorID>(bed);
    jvmti->RawMonitorEnter(monitor);
    do {
        jvmti->RawMonitorWait(monitor, poll_ms);
    } while (poll_once(jni));
    jvmti->DestroyRawMonitor(monitor);
}

/// The JDK leaves an agent's thread out of its lists and counts of threads.
bool start_as_agent(jvmtiEnv* jvmti, JNIEnv* jni, jobject group) {
    const JavaClass type(jni, "java/lang/Thread");
    jmethodID make = type.method("<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
    jstring name = make != nullptr ? jni->NewStringUTF(agent_thread_name) : nullptr;
    jobject thread = name != nullptr ? jni->NewObject(type.get(), make, group, name) : nullptr;
    jni->ExceptionClear();
    jrawMonitorID bed = nullptr;
    return thread != nullptr && jvmti->CreateRawMonitor(agent_thread_name, &bed) == JVMTI_ERROR_NONE &&
           jvmti->RunAgentThread(thread, work_as_agent, bed, JVMTI_THREAD_NORM_PRIORITY) == JVMTI_ERROR_NONE;
}

/// What a thread that attaches itself is given, and its answer.
struct Attachment {
    enum Outcome { pending, attached, refused };

    JavaVM* vm;
    jobject group;
    std::atomic<Outcome> outcome = pending;
};

void sleep_in_java(JNIEnv* jni) {
    // Flight Recorder notes each call of Thread.sleep(), but not of the native methods behind it.
    constexpr struct {
        const char* name;
        jlong time;
    } ways[] = {{"sleepNanos0", poll_ms * 1'000'000}, {"sleep0", poll_ms * 1'000'000}, {"sleep", poll_ms}};
    static jclass type = nullptr;
    static jmethodID method = nullptr;
    static jlong time = 0;
    for (const auto* way = ways; method == nullptr && way != std::end(ways); ++way) {
        const JavaClass thread(jni, "java/lang/Thread");
        if (type == nullptr) type = static_cast<jclass>(jni->NewGlobalRef(thread.get()));
        method = thread.static_method(way->name, "(J)V");
        time = way->time;
    }
    if (method != nullptr) jni->CallStaticVoidMethod(type, method, time);
    // An interrupt must not make the thread spin.
    if (method == nullptr || jni->ExceptionCheck() != 0) usleep(poll_ms * 1000 / 10);
    jni->ExceptionClear();
}

void* work_attached(void* argument) {
    thread_id = pthread_self();
    prctl(PR_SET_NAME, agent_thread_name);
    auto* given = static_cast<Attachment*>(argument);
    JavaVM* vm = given->vm;
    JavaVMAttachArgs arguments{JNI_VERSION_1_8, const_cast<char*>(agent_thread_name), given->group};
    JNIEnv* jni = nullptr;
    const bool attached = vm->AttachCurrentThreadAsDaemon(reinterpret_cast<void**>(&jni), &arguments) == JNI_OK;
    given->outcome = attached ? Attachment::attached : Attachment::refused;
    if (!attached) return nullptr;
    do {
        sleep_in_java(jni);
    } while (poll_once(jni));
    vm->DetachCurrentThread();
    return nullptr;
}

bool start_attached(JavaVM* vm, JNIEnv* jni, jobject group) {
    Attachment attachment{vm, jni->NewGlobalRef(group)};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    pthread_t thread{};
    const bool created = pthread_create(&thread, &attributes, work_attached, &attachment) == 0;
    pthread_attr_destroy(&attributes);
    // The program's threads then get the same ids in every run.
    while (created && attachment.outcome == Attachment::pending) usleep(20);
    jni->DeleteGlobalRef(attachment.group);
    return attachment.outcome == Attachment::attached;
}

}  // namespace

bool start_probe_thread(const Agent& agent, JNIEnv* jni, bool (*poll)(JNIEnv*)) {
    poll_once = poll;
    jobject group = system_thread_group(jni);
    if (group == nullptr) return false;
    return agent.jvmti != nullptr ? start_as_agent(agent.jvmti, jni, group) : start_attached(agent.vm, jni, group);
}

bool on_probe_thread() { return thread_id.load() == pthread_self(); }

}  // namespace gctap::jvmti

// Clang would else link in libstdc++'s, and with it thread-local storage that only glibc's loader provides.
extern "C" [[gnu::visibility("hidden")]] void __cxa_pure_virtual() {  // NOLINT(bugprone-reserved-identifier)
    __builtin_trap();
}
