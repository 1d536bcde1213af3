#include "log_watch.h"

#include <sys/prctl.h>

#include <charconv>
#include <cstdarg>
#include <cstdio>
#include <utility>

#include "runtimes/shared/imports.h"
#include "stop_waits.h"

namespace gctap::hotspot {
namespace {

/// A shorter wait for a thread is not worth lengthening the stop for.
constexpr std::int64_t long_wait_ns = 2'000'000;

Parts* probe = nullptr;
constinit StopWaits waits;

// The JVM holds the lock of our log while it writes a line, which guards these too.
constinit TimeBudget walks;
std::int64_t stop_began = 0;
Address last_running = nullptr;
bool lateness_told = false;

std::int64_t number_after(std::string_view line, std::string_view label, int base = 10) {
    std::int64_t number = unread;
    const std::size_t at = line.find(label);
    if (at != std::string_view::npos) std::from_chars(line.data() + at + label.size(), line.end(), number, base);
    return number;
}

/// Under -Xlog:async, a thread of the log's own writes every line, later.
bool on_vm_thread() {
    char name[16] = {};
    prctl(PR_GET_NAME, name);
    return std::strcmp(name, "VM Thread") == 0;
}

void send_own_stack(const Link::Use& link, Occasion occasion) {
    const Address thread = probe->threads.current();
    if (thread == nullptr || !link.has_room_to_spare()) return;
    walks.spend([&] {
        StackText text("", "");
        probe->walker.add_frames(thread, text);
        text.send(link, header_now(occasion));
    });
}

void on_request(const Link::Use& link, std::string_view line) {
    if (line.find("Handshake") == std::string_view::npos) send_own_stack(link, Occasion::stop_request);
}

void on_stall(const Link::Use& link, std::string_view /*line*/) { send_own_stack(link, Occasion::stall); }

void on_stopping(const Link::Use& /*link*/, std::string_view /*line*/) {
    stop_began = gctap_now();
    last_running = nullptr;
}

void on_running_thread(const Link::Use& /*link*/, std::string_view line) {
    last_running = reinterpret_cast<Address>(number_after(line, "0x", 16));
}

// The last thread stands at the first poll after the slow code.
void on_stopped(const Link::Use& link, std::string_view /*line*/) {
    const Address thread = std::exchange(last_running, nullptr);
    if (thread == nullptr || gctap_now() - stop_began < long_wait_ns || !on_vm_thread()) return;
    StackText text("", "");
    probe->walker.add_frames(thread, text);
    text.send(link, header_now(Occasion::last_to_stop));
}

void on_resumed(const Link::Use& link, std::string_view line) {
    last_running = nullptr;
    const std::int64_t total = number_after(line, "Total: ");
    const std::int64_t time_to_stop = number_after(line, "Reaching safepoint: ");
    if (!on_vm_thread()) {
        if (!std::exchange(lateness_told, true))
            link.withdraw("pause_waits", "the JVM writes its log late; run it without -Xlog:async");
    } else if (total >= 0 && time_to_stop >= 0) {
        waits.send(link, total, time_to_stop);
    }
}

constexpr struct {
    std::string_view start;
    unsigned detail;
    void (*work)(const Link::Use&, std::string_view);
} watched_lines[] = {
    {"Adding VM operation: ", GCTAP_DETAIL_STACKS, on_request},
    {"Allocation Stall (", GCTAP_DETAIL_STACKS, on_stall},
    {"Allocation failed. Thread stalled by JNI critical section", GCTAP_DETAIL_STACKS, on_stall},
    {"Safepoint synchronization initiated", GCTAP_DETAIL_STACKS, on_stopping},
    {"Thread: 0x", GCTAP_DETAIL_STACKS, on_running_thread},
    {"begin VM_Operation", GCTAP_DETAIL_STACKS, on_stopped},
    {"Safepoint \"", GCTAP_DETAIL_PAUSE_WAITS, on_resumed},
};

void on_line(FILE* stream, std::string_view line) {
    for (const auto& watched : watched_lines) {
        if (!line.starts_with(watched.start)) continue;
        const int saved_errno = errno;
        const Link::Use link(probe->link);
        if (link.wants_detail(watched.detail) && probe->log.is_output(fileno(stream))) watched.work(link, line);
        errno = saved_errno;
    }
}

int on_print(FILE* stream, const char* format, va_list arguments) {
    if (std::strcmp(format, "%s\n") == 0) {
        va_list copy;
        va_copy(copy, arguments);
        if (const char* line = va_arg(copy, const char*)) on_line(stream, line);
        va_end(copy);
    }
    return std::vfprintf(stream, format, arguments);
}

int on_checked_print(FILE* stream, int /*level*/, const char* format, va_list arguments) {
    return on_print(stream, format, arguments);
}

}  // namespace

void follow_log_watch(Parts& parts, const Link::Use& link) {
    const bool wants_waits = link.wants_detail(GCTAP_DETAIL_PAUSE_WAITS) && collects_in_pauses(parts.jvm.collector);
    waits.follow(wants_waits);
    if (probe != nullptr || (!wants_waits && !link.wants_detail(GCTAP_DETAIL_STACKS))) return;
    probe = &parts;
    const int plain = redirect_import(parts.jvm.in_libjvm, "vfprintf", reinterpret_cast<void*>(on_print));
    const int checked =
        redirect_import(parts.jvm.in_libjvm, "__vfprintf_chk", reinterpret_cast<void*>(on_checked_print));
    if (plain == 0 && checked == 0) link.withdraw("pause_waits", "the probe cannot tell when this JVM's stops end");
}

}  // namespace gctap::hotspot
