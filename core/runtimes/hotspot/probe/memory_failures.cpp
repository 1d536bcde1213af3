#include "memory_failures.h"

#include "dump_notice.h"
#include "runtimes/shared/jvmti/probe_thread.h"
#include "runtimes/shared/jvmti/wrap.h"

namespace gctap::hotspot {
namespace {

std::atomic<Parts*> probe = nullptr;
constinit Wrap<ssize_t(int, const void*, std::size_t)> jvms_write;

void report_last_words(std::string_view message) {
    Parts& parts = *probe;
    const Link::Use link(parts.link);
    if (!link.wants(GCTAP_HOOK_OUT_OF_MEMORY)) return;
    StackText text("", message);
    const Address thread = link.wants_detail(GCTAP_DETAIL_STACKS) ? parts.threads.current() : nullptr;
    if (thread != nullptr) parts.walker.add_frames(thread, text);
    JavaThreads::send_kernel_name(link, syscall(SYS_gettid));
    text.send(link, header_now(StackReason::terminal_failure));
}

ssize_t on_jvms_write(int file, const void* bytes, std::size_t count) {
    const std::string_view text(static_cast<const char*>(bytes), file <= STDERR_FILENO ? count : 0);
    if (text.starts_with("Terminating due to java.lang.OutOfMemoryError") ||
        text.starts_with("Aborting due to java.lang.OutOfMemoryError")) {
        report_last_words(message_in(text));
    }
    notice_dump(probe.load()->link, text);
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
    JavaThreads::send_kernel_name(link, syscall(SYS_gettid));
    send_failure(link, text, memory);
    // Inside the JVM the thread cannot read its name, which may have changed.
    parts.threads.ask_for_names();
}

}  // namespace

void watch_memory_failures(Parts& parts, JNIEnv* jni) {
    const Jvm& jvm = parts.jvm;
    if (!jvm.is_hotspot) return;
    probe = &parts;
    watch_library_failures(parts.link, parts.own_stack, jvm.in_libjava, jni);
    static const bool exits =
        jvm.structs.flag_is_on("ExitOnOutOfMemoryError") || jvm.structs.flag_is_on("CrashOnOutOfMemoryError");
    if (exits || jvm.structs.flag_is_on("HeapDumpOnOutOfMemoryError"))
        jvms_write.import(jvm.in_libjvm, "write", on_jvms_write);
}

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

}  // namespace gctap::hotspot
