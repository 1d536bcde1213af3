#include "memory_failures.h"

#include <utility>

#include "java_class.h"
#include "wrap.h"

namespace gctap::jvmti {
namespace {

Link* connection = nullptr;
const OwnStack* own_stack = nullptr;
const void* library = nullptr;
constinit Wrap<void(JNIEnv*, jobject)> fill_in_stack_trace;
constinit Wrap<ssize_t(int, const void*, std::size_t)> programs_write;
std::atomic<jclass> error_class = nullptr;
bool watching = false;
std::atomic<bool> has_failed = false;
std::atomic<bool> watches_throwables = false;

/// HotSpot calls a thread's handler by the first of these methods, and OpenJ9 by the second.
bool handles_uncaught(const StackText& text) {
    return text.mentions("java.lang.Thread.dispatchUncaughtException") ||
           text.mentions("java.lang.Thread.uncaughtException");
}

bool reserves_buffer(const StackText& text) { return text.mentions(reserves_direct_memory); }

void send(const Link::Use& link, const StackText& text, StackReason reason, MemoryKind memory) {
    has_failed = true;
    // With a full heap, the handler itself can fail before it has printed anything.
    const bool uncaught = handles_uncaught(text);
    StackHeader header = header_now(uncaught ? StackReason::uncaught_failure : reason);
    header.memory = memory;
    if (uncaught || link.has_room_to_spare()) text.send(link, header);
}

/// Reports on the calling thread, which is in native code, if its stack `fits`.
void report(StackReason reason, std::string_view message, bool (*fits)(const StackText&)) {
    const Link::Use link(*connection);
    JNIEnv* jni = link.wants(GCTAP_HOOK_OUT_OF_MEMORY) ? own_stack->jni() : nullptr;
    if (jni == nullptr) return;
    StackText text = own_stack->begin(jni, message);
    own_stack->add_frames(jni, text);
    if (fits(text)) send(link, text, reason, MemoryKind::unknown);
}

void on_new_throwable(JNIEnv* jni, jobject throwable) {
    fill_in_stack_trace(jni, throwable);
    if (jni->ExceptionCheck() == 0 && jni->IsInstanceOf(throwable, error_class) != 0)
        report(StackReason::direct_memory_failure, "", reserves_buffer);
}

ssize_t on_programs_write(int file, const void* bytes, std::size_t count) {
    // A handler prints the error near the start of what it writes. Until one is known of, only stderr is looked at.
    constexpr std::size_t searched_bytes = 1024;
    if (file == STDERR_FILENO || has_failed.load(std::memory_order_relaxed)) {
        const std::string_view text(static_cast<const char*>(bytes), std::min(count, searched_bytes));
        if (text.find(error_name) != std::string_view::npos)
            report(StackReason::uncaught_failure, message_in(text), handles_uncaught);
    }
    return programs_write(file, bytes, count);
}

}  // namespace

std::string_view message_in(std::string_view text) {
    text.remove_prefix(text.find(error_name) + error_name.size());
    if (!text.starts_with(": ")) return {};
    text.remove_prefix(2);
    return {text.data(), std::min(text.find_first_of(std::string_view("\n\0", 2)), text.size())};
}

void watch_library_failures(Link& link, const OwnStack& stack, const void* in_libjava, JNIEnv* jni) {
    if (std::exchange(watching, true)) return;
    connection = &link;
    own_stack = &stack;
    library = in_libjava;
    if (error_class == nullptr)
        error_class = static_cast<jclass>(jni->NewGlobalRef(JavaClass(jni, "java/lang/OutOfMemoryError").get()));
    programs_write.import(library, "write", on_programs_write);
}

void stop_watching_library_failures() { watching = watches_throwables = false; }

void expect_direct_memory_failure(const Link::Use& link) {
    if (link.wants(GCTAP_HOOK_OUT_OF_MEMORY) && error_class != nullptr && !watches_throwables.exchange(true))
        fill_in_stack_trace.import(library, "JVM_FillInStackTrace", on_new_throwable);
}

void send_failure(const Link::Use& link, const StackText& text, MemoryKind memory) {
    send(link, text, StackReason::memory_failure, memory);
}

}  // namespace gctap::jvmti
