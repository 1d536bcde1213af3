#include "memory_failures.h"

#include "runtimes/shared/imports.h"

namespace gctap::hotspot {
namespace {

constexpr std::string_view error_name = "java.lang.OutOfMemoryError";
constexpr std::string_view handles_uncaught = "java.lang.Thread.dispatchUncaughtException";

std::atomic<Parts*> probe = nullptr;
void (*fill_in_stack_trace)(JNIEnv*, jobject) = nullptr;
jclass error_class = nullptr;
bool watching = false;
std::atomic<bool> has_failed = false;
std::atomic<bool> watches_throwables = false;

/// The error's message in a text that names the error.
std::string_view message_in(std::string_view text) {
    text.remove_prefix(text.find(error_name) + error_name.size());
    if (!text.starts_with(": ")) return {};
    text.remove_prefix(2);
    return {text.data(), std::min(text.find_first_of(std::string_view("\n\0", 2)), text.size())};
}

/// Reports on the calling thread, which is in native code, if `required` is a part of its stack.
void report(Occasion occasion, std::string_view message, std::string_view required) {
    Parts& parts = *probe;
    const Link::Use link(parts.link);
    JNIEnv* jni = link.wants(GCTAP_HOOK_OUT_OF_MEMORY) ? parts.own_stack.jni() : nullptr;
    // The agent thread makes a Java string for each command to the JVM's log, so it too can find the heap full.
    if (jni == nullptr || jni == parts.agent_thread) return;
    StackText text = parts.own_stack.begin(jni, message);
    parts.own_stack.add_frames(jni, text);
    if (!text.mentions(required)) return;
    has_failed = true;
    // With a full heap, the handler itself can fail before it has printed anything.
    const bool uncaught = text.mentions(handles_uncaught);
    if (uncaught || link.has_room_to_spare())
        text.send(link, header_now(uncaught ? Occasion::uncaught_failure : occasion));
}

void on_new_throwable(JNIEnv* jni, jobject throwable) {
    fill_in_stack_trace(jni, throwable);
    if (jni->ExceptionCheck() == 0 && jni->IsInstanceOf(throwable, error_class) != 0)
        report(Occasion::direct_memory_failure, "", reserves_direct_memory);
}

ssize_t on_programs_write(int file, const void* bytes, std::size_t count) {
    // A handler prints the error near the start of what it writes. Until one is known of, only stderr is looked at.
    constexpr std::size_t searched_bytes = 1024;
    if (file == STDERR_FILENO || has_failed.load(std::memory_order_relaxed)) {
        const std::string_view text(static_cast<const char*>(bytes), std::min(count, searched_bytes));
        if (text.find(error_name) != std::string_view::npos)
            report(Occasion::uncaught_failure, message_in(text), handles_uncaught);
    }
    return write(file, bytes, count);
}

void report_last_words(std::string_view message) {
    Parts& parts = *probe;
    const Link::Use link(parts.link);
    if (!link.wants(GCTAP_HOOK_OUT_OF_MEMORY)) return;
    StackText text("", message);
    const Address thread = link.wants_detail(GCTAP_DETAIL_STACKS) ? parts.threads.current() : nullptr;
    if (thread != nullptr) parts.walker.add_frames(thread, text);
    text.send(link, header_now(Occasion::terminal_failure));
}

ssize_t on_jvms_write(int file, const void* bytes, std::size_t count) {
    const std::string_view text(static_cast<const char*>(bytes), file <= STDERR_FILENO ? count : 0);
    if (text.starts_with("Terminating due to java.lang.OutOfMemoryError") ||
        text.starts_with("Aborting due to java.lang.OutOfMemoryError")) {
        report_last_words(message_in(text));
    }
    return write(file, bytes, count);
}

void redirect_imports(Parts& parts, JNIEnv* jni) {
    if (jclass type = jni->FindClass("java/lang/OutOfMemoryError"))
        error_class = static_cast<jclass>(jni->NewGlobalRef(type));
    jni->ExceptionClear();
    const Jvm& jvm = parts.jvm;
    fill_in_stack_trace = reinterpret_cast<void (*)(JNIEnv*, jobject)>(jvm.symbol_for_libjava("JVM_FillInStackTrace"));
    probe = &parts;

    redirect_import(jvm.in_libjava, "write", reinterpret_cast<void*>(on_programs_write));
    if (jvm.structs.flag_is_on("ExitOnOutOfMemoryError") || jvm.structs.flag_is_on("CrashOnOutOfMemoryError"))
        redirect_import(jvm.in_libjvm, "write", reinterpret_cast<void*>(on_jvms_write));
}

}  // namespace

void watch_memory_failures(Parts& parts, jvmtiEnv* jvmti) {
    JNIEnv* jni = watching || !parts.jvm.is_hotspot ? nullptr : parts.own_stack.jni();
    if (jni == nullptr) return;
    watching = true;
    if (probe == nullptr) redirect_imports(parts, jni);
    // After JDK 8, the JVM logs each of these events as an error, by default on the program's stdout.
    if (parts.jvm.jdk > 8 && !parts.log.silence_jvmti_tag(jni)) return;
    jvmtiCapabilities capabilities{};
    capabilities.can_generate_resource_exhaustion_heap_events = 1;
    capabilities.can_generate_resource_exhaustion_threads_events = 1;
    jvmti->AddCapabilities(&capabilities);
    jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_RESOURCE_EXHAUSTED, nullptr);
}

void stop_watching_memory_failures(Parts& parts, jvmtiEnv* jvmti, JNIEnv* jni) {
    watching = false;
    jvmti->SetEventNotificationMode(JVMTI_DISABLE, JVMTI_EVENT_RESOURCE_EXHAUSTED, nullptr);
    parts.log.restore_jvmti_tag(jni);
}

void on_resource_exhausted(const char* description) {
    report(Occasion::memory_failure, description != nullptr ? description : "", "");
}

void expect_direct_memory_failure(const Link::Use& link) {
    const Parts* parts = probe;
    if (parts == nullptr || !link.wants(GCTAP_HOOK_OUT_OF_MEMORY) || fill_in_stack_trace == nullptr ||
        error_class == nullptr || watches_throwables.exchange(true)) {
        return;
    }
    redirect_import(parts->jvm.in_libjava, "JVM_FillInStackTrace", reinterpret_cast<void*>(on_new_throwable));
}

}  // namespace gctap::hotspot
