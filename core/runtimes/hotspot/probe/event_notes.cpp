#include "event_notes.h"

#include <cstdarg>
#include <cstdio>

#include "memory_failures.h"
#include "runtimes/shared/jvmti/wrap.h"
#include "stop_watch.h"

namespace gctap::hotspot {
namespace {

Parts* probe = nullptr;
constinit Wrap<int(char*, std::size_t, const char*, va_list)> plain_format;
constinit Wrap<int(char*, std::size_t, int, std::size_t, const char*, va_list)> checked_format;

bool begins(const char* format, std::string_view start) {
    return format[0] == start[0] && std::strncmp(format, start.data(), start.size()) == 0;
}

void on_thread_note(const char* format, va_list arguments) {
    const bool added = begins(format, "Thread added: ");
    if (probe->jvmti_reports_threads || (!added && !begins(format, "Thread exited: "))) return;
    probe->threads.send_unnamed_change(Link::Use(probe->link), va_arg(arguments, Address),
                                       added ? ThreadChange::started : ThreadChange::ended);
}

/// The JVM formats the note whole up to JDK 13. Later ones put the class first by other means, and from JDK 25 the
/// message too, which then has this format.
constexpr std::string_view message_format = ": %.*s";
/// The JVM holds the lock of its notes from the one piece to the next.
char noted_message[128];
std::atomic<pthread_t> noting_thread{};

bool is_about_exception(const char* format) {
    return begins(format, "Exception <%s") || begins(format, "%s%s> (") || begins(format, "> (0x") ||
           (format[0] == ':' && format == message_format);
}

// The JVM's own room for a note can be too short for the source file at its end.
void on_exception_note(const char* format, va_list arguments) {
    if (format == message_format) {
        std::vsnprintf(noted_message, sizeof noted_message, format, arguments);
        noting_thread = pthread_self();
        return;
    }
    char note[1024];
    const std::size_t begun =
        noting_thread.exchange({}) == pthread_self() ? strnlen(noted_message, sizeof noted_message) : 0;
    std::memcpy(note, noted_message, begun);
    if (std::vsnprintf(note + begun, sizeof note - begun, format, arguments) > 0) on_jvm_exception(*probe, note);
}

void on_note(const char* format, va_list given) {
    const int saved_errno = errno;
    va_list arguments;
    va_copy(arguments, given);
    if (begins(format, "Thread ")) {
        on_thread_note(format, arguments);
    } else if (is_about_exception(format)) {
        on_exception_note(format, arguments);
    } else if (probe->watches_stops) {
        on_note_of_jdk_8(format, arguments);
    }
    va_end(arguments);
    errno = saved_errno;
}

int on_format(char* text, std::size_t room, const char* format, va_list arguments) {
    on_note(format, arguments);
    return plain_format(text, room, format, arguments);
}

int on_checked_format(char* text, std::size_t room, int level, std::size_t size, const char* format,
                      va_list arguments) {
    on_note(format, arguments);
    return checked_format(text, room, level, size, format, arguments);
}

}  // namespace

const char* watch_event_notes(Parts& parts) {
    if (!parts.jvm.is_hotspot) return not_hotspot;
    if (!parts.jvm.structs.flag_is_on("LogEvents")) return "with -XX:-LogEvents, the JVM gives no sign of it";
    probe = &parts;
    const bool plain = plain_format.import(parts.jvm.in_libjvm, "vsnprintf", on_format);
    const bool checked = checked_format.import(parts.jvm.in_libjvm, "__vsnprintf_chk", on_checked_format);
    return plain || checked ? "" : "the probe cannot see this JVM's notes of its events";
}

}  // namespace gctap::hotspot
