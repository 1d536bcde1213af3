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

Parts* probe = nullptr;
constinit StopWaits waits;
bool sees_closing = false;

// The JVM holds the lock of our log while it writes a line, which guards these too.
constinit TimeBudget walks;
constinit TimeBudget walks_for_biased_locks;  ///< which are revoked so often that they would leave none for the rest
std::int64_t stop_began = 0;
Address last_running = nullptr;
bool lateness_told = false;

std::int64_t number_after(std::string_view line, std::string_view label, int base = 10) {
    std::int64_t number = unread;
    const std::size_t at = line.find(label);
    if (at != std::string_view::npos) std::from_chars(line.data() + at + label.size(), line.end(), number, base);
    return number;
}

/// Reads "0.0026890", which always has seven decimals, after a point or a comma.
std::int64_t seconds_after(std::string_view line, std::string_view label) {
    const std::int64_t whole = number_after(line, label);
    if (whole < 0) return unread;
    line.remove_prefix(line.find(label));
    line.remove_prefix(std::min(line.size(), line.find_first_of(".,")));
    return whole * 1'000'000'000 + 100 * number_after(line, line.starts_with(',') ? "," : ".");
}

/// Under -Xlog:async, a thread of the log's own writes every line, later.
bool on_vm_thread() {
    if (probe->relay.on_vm_thread()) return true;
    char name[16] = {};
    prctl(PR_GET_NAME, name);
    return std::strcmp(name, "VM Thread") == 0;
}

void send_own_stack(const Link::Use& link, Occasion occasion, TimeBudget& budget) {
    const Address thread = probe->threads.current();
    if (thread == nullptr || !link.has_room_to_spare()) return;
    budget.spend([&] {
        StackText text("", "");
        probe->walker.add_frames(thread, text);
        text.send(link, header_now(occasion));
    });
}

void on_request(const Link::Use& link, std::string_view line) {
    if (line.find("Handshake") != std::string_view::npos) return;
    send_own_stack(link, Occasion::stop_request, line.ends_with("RevokeBias") ? walks_for_biased_locks : walks);
}

void on_stall(const Link::Use& link, std::string_view /*line*/) { send_own_stack(link, Occasion::stall, walks); }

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
    if (thread == nullptr || gctap_now() - stop_began < LastThread::long_wait_ns || !on_vm_thread()) return;
    StackText text("", "");
    probe->walker.add_frames(thread, text);
    text.send(link, {gctap_now(), Occasion::last_to_stop, unread});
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

// These three are for JDK 12 and earlier.
void on_program_ran(const Link::Use& link, std::string_view /*line*/) { probe->last_thread.begin(link); }

void on_entering(const Link::Use& link, std::string_view /*line*/) {
    probe->last_thread.end(link, probe->walker, gctap_now());
}

void on_stopped_time(const Link::Use& link, std::string_view line) {
    const std::int64_t total = seconds_after(line, "were stopped: ");
    const std::int64_t time_to_stop = seconds_after(line, "threads took: ");
    if (total >= 0 && time_to_stop >= 0) waits.send(link, total, time_to_stop);
}

constexpr unsigned any_demand = ~0U;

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
    {"Application time: ", any_demand, on_program_ran},
    {"Entering safepoint region", any_demand, on_entering},
    {"Total time for which", GCTAP_DETAIL_PAUSE_WAITS, on_stopped_time},
};

/// It takes a system call to tell our log from the user's, until the relay knows the stream.
bool is_private_log(FILE* stream) {
    if (const FILE* known = probe->relay.stream()) return stream == known;
    if (!probe->log.is_output(fileno(stream))) return false;
    if (sees_closing) probe->relay.take_over(stream);
    return true;
}

void on_line(FILE* stream, std::string_view line) {
    LineRelay& relay = probe->relay;
    if (stream == relay.stream() && !relay.adds_tids() && line.starts_with("Safepoint \"") && on_vm_thread()) {
        relay.meet_vm_thread();
    }
    for (const auto& watched : watched_lines) {
        if (!line.starts_with(watched.start)) continue;
        const int saved_errno = errno;
        if (is_private_log(stream)) {
            const Link::Use link(probe->link);
            if (watched.detail == any_demand || link.wants_detail(watched.detail)) watched.work(link, line);
        }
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
    if (stream == probe->relay.stream()) return probe->relay.print(probe->link, format, arguments);
    return std::vfprintf(stream, format, arguments);
}

// The address of a closed stream can become that of one of the user's logs.
int on_close(FILE* stream) {
    probe->relay.release(stream);
    return std::fclose(stream);
}

int on_checked_print(FILE* stream, int /*level*/, const char* format, va_list arguments) {
    return on_print(stream, format, arguments);
}

}  // namespace

void follow_log_watch(Parts& parts, const Link::Use& link) {
    const bool wants_waits = link.wants_detail(GCTAP_DETAIL_PAUSE_WAITS) && collects_in_pauses(parts.jvm.collector);
    waits.follow(wants_waits);
    if (probe != nullptr) return;
    probe = &parts;
    sees_closing = redirect_import(parts.jvm.in_libjvm, "fclose", reinterpret_cast<void*>(on_close)) != 0;
    const int plain = redirect_import(parts.jvm.in_libjvm, "vfprintf", reinterpret_cast<void*>(on_print));
    const int checked =
        redirect_import(parts.jvm.in_libjvm, "__vfprintf_chk", reinterpret_cast<void*>(on_checked_print));
    if (plain == 0 && checked == 0) link.withdraw("pause_waits", "the probe cannot tell when this JVM's stops end");
}

}  // namespace gctap::hotspot
