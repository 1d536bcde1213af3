#include "memory_failures.h"

#include <utility>

#include "probe_thread.h"
#include "wrap.h"

namespace gctap::hotspot {
namespace {

constexpr std::string_view error_name = "java.lang.OutOfMemoryError";
constexpr std::string_view handles_uncaught = "java.lang.Thread.dispatchUncaughtException";

std::atomic<Parts*> probe = nullptr;
constinit Wrap<void(JNIEnv*, jobject)> fill_in_stack_trace;
constinit Wrap<ssize_t(int, const void*, std::size_t)> programs_write;
constinit Wrap<ssize_t(int, const void*, std::size_t)> jvms_write;
std::atomic<jclass> error_class = nullptr;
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

void send(const Link::Use& link, const StackText& text, Occasion occasion, MemoryKind memory) {
    has_failed = true;
    // With a full heap, the handler itself can fail before it has printed anything.
    const bool uncaught = text.mentions(handles_uncaught);
    StackHeader header = header_now(uncaught ? Occasion::uncaught_failure : occasion);
    header.memory = memory;
    if (uncaught || link.has_room_to_spare()) text.send(link, header);
}

/// Reports on the calling thread, which is in native code, if `required` is a part of its stack.
void report(Occasion occasion, std::string_view message, std::string_view required) {
    Parts& parts = *probe;
    const Link::Use link(parts.link);
    JNIEnv* jni = link.wants(GCTAP_HOOK_OUT_OF_MEMORY) ? parts.own_stack.jni() : nullptr;
    if (jni == nullptr) return;
    StackText text = parts.own_stack.begin(jni, message);
    parts.own_stack.add_frames(jni, text);
    if (text.mentions(required)) send(link, text, occasion, MemoryKind::unknown);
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
    return programs_write(file, bytes, count);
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
    return jvms_write(file, bytes, count);
}

constexpr std::string_view no_message = "> (";

/// Most of these errors were made in advance, and their notes have no message, nor from JDK 14 a class. But a note
/// names the JVM's source file, and each of these files throws nothing else without a message.
constexpr struct {
    std::string_view file;
    MemoryKind memory;
    std::string_view message;
} throwers[] = {
    {"memAllocator.cpp", MemoryKind::heap, "Java heap space"},
    {"collectedHeap.inline.hpp", MemoryKind::heap, "Java heap space"},
    {"metaspace.cpp", MemoryKind::metadata, ""},
    {"lass.cpp", MemoryKind::heap, "Requested array size exceeds VM limit"},
};

/// Whether the error of a full heap can also be "GC overhead limit exceeded", which its note does not show.
bool has_overhead_limit(const Jvm& jvm) {
    return jvm.collector == Collector::parallel || jvm.collector == Collector::cms || jvm.jdk > newest_tested_jdk;
}

void report_thrown(Parts& parts, MemoryKind memory, std::string_view message) {
    const Link::Use link(parts.link);
    const Address thread = parts.threads.current();
    // The probe's thread makes a few Java objects, so it too can find the heap full.
    if (!link.wants(GCTAP_HOOK_OUT_OF_MEMORY) || thread == nullptr || on_probe_thread()) return;
    StackText text("", message);
    parts.walker.add_frames(thread, text);
    send(link, text, Occasion::memory_failure, memory);
    // Inside the JVM the thread cannot read its name, which may have changed.
    parts.threads.ask_for_names();
}

}  // namespace

void watch_memory_failures(Parts& parts, JNIEnv* jni) {
    const Jvm& jvm = parts.jvm;
    if (!jvm.is_hotspot || std::exchange(watching, true)) return;
    if (error_class == nullptr)
        error_class = static_cast<jclass>(jni->NewGlobalRef(JavaClass(jni, "java/lang/OutOfMemoryError").get()));
    probe = &parts;
    programs_write.import(jvm.in_libjava, "write", on_programs_write);
    if (jvm.structs.flag_is_on("ExitOnOutOfMemoryError") || jvm.structs.flag_is_on("CrashOnOutOfMemoryError"))
        jvms_write.import(jvm.in_libjvm, "write", on_jvms_write);
}

void stop_watching_memory_failures() { watching = watches_throwables = false; }

// "Exception <a 'CLASS'{ADDRESS}: MESSAGE> (ADDRESS) thrown at [FILE, line 1]". From JDK 14 it begins after the brace.
void on_jvm_exception(Parts& parts, std::string_view note) {
    if (note.starts_with("Exception <")) {
        if (!note.starts_with("Exception <a 'java/lang/OutOfMemoryError'")) return;
        note.remove_prefix(std::min(note.size(), note.find_first_of(":>")));
    }
    if (note.starts_with(": unable to create native thread") || note.starts_with(": unable to create new native")) {
        note.remove_prefix(2);
        return report_thrown(parts, MemoryKind::native, {note.data(), std::min(note.size(), note.find(no_message))});
    }
    if (!note.starts_with(no_message)) return;
    const std::string_view file(note.data(), std::min(note.size(), note.rfind(", line ")));
    for (const auto& [name, memory, message] : throwers) {
        if (!file.ends_with(name)) continue;
        const bool is_certain = message != throwers[0].message || !has_overhead_limit(parts.jvm);
        return report_thrown(parts, memory, is_certain ? message : "");
    }
}

void expect_direct_memory_failure(const Parts& parts, const Link::Use& link) {
    if (link.wants(GCTAP_HOOK_OUT_OF_MEMORY) && error_class != nullptr && !watches_throwables.exchange(true))
        fill_in_stack_trace.import(parts.jvm.in_libjava, "JVM_FillInStackTrace", on_new_throwable);
}

}  // namespace gctap::hotspot
