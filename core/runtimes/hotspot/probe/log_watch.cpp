#include "log_watch.h"

#include <sys/prctl.h>

#include <charconv>
#include <utility>

#include "stop_waits.h"

namespace gctap::hotspot {
namespace {

Parts* probe = nullptr;
constinit StopWaits waits;
std::atomic<bool> is_prompt = false;

// The JVM holds the lock of our log while it writes a line, which guards these too.
constinit TimeBudget walks;
constinit TimeBudget walks_for_stalls;        ///< which follow closely on the requests for collections
constinit TimeBudget walks_for_biased_locks;  ///< which are revoked so often that they would leave none for the rest
std::int64_t stop_began = 0;
Address last_running = nullptr;
pthread_t vm_thread{};
bool in_pause = false;
/// The time of the last pause's line, if the heap is to be read for that pause once its stop has ended.
std::int64_t unread_pause = 0;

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

bool on_vm_thread() {
    char name[16] = {};
    if (vm_thread == pthread_t{} && prctl(PR_GET_NAME, name) == 0 && std::strcmp(name, "VM Thread") == 0)
        vm_thread = pthread_self();
    return vm_thread == pthread_self();
}

void send_own_stack(const Link::Use& link, StackReason reason, TimeBudget& budget) {
    const Address thread = probe->threads.current();
    if (thread == nullptr || !link.has_room_to_spare()) return;
    budget.spend([&] {
        StackText text("", "");
        probe->walker.add_frames(thread, text);
        text.send(link, header_now(reason));
    });
}

void on_request(const Link::Use& link, std::string_view line) {
    if (line.find("Handshake") != std::string_view::npos) return;
    send_own_stack(link, StackReason::stop_request, line.ends_with("RevokeBias") ? walks_for_biased_locks : walks);
}

void on_stall(const Link::Use& link, std::string_view /*line*/) {
    send_own_stack(link, StackReason::stall, walks_for_stalls);
}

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
    if (thread == nullptr || gctap_now() - stop_began < LastThread::long_wait_ns) return;
    StackText text("", "");
    probe->walker.add_frames(thread, text);
    text.send(link, {gctap_now(), StackReason::last_to_stop, unread});
}

void on_resumed(const Link::Use& link, std::string_view line) {
    last_running = nullptr;
    if (unread_pause != 0) probe->pauses.read_once(link, std::exchange(unread_pause, 0), false);
    if (!link.wants_detail(GCTAP_DETAIL_PAUSE_WAITS)) return;
    const std::int64_t total = number_after(line, "Total: ");
    const std::int64_t time_to_stop = number_after(line, "Reaching safepoint: ");
    if (total >= 0 && time_to_stop >= 0) waits.send(link, total, time_to_stop);
}

/// "GC(7) Pause Remark" begins a pause, and "GC(7) Pause Remark 9M->8M(64M) 1.234ms" ends it. ZGC has only the second.
void on_collection(const Link::Use& link, std::string_view line, std::int64_t time) {
    line.remove_prefix(std::min(line.size(), line.find(' ') + 1));
    // Generational ZGC puts a letter for the generation first.
    if (line.size() > 3 && line[1] == ':') line.remove_prefix(3);
    if (!line.starts_with("Pause ") || !on_vm_thread()) return;
    const bool has_ended = line.ends_with("ms");
    if (std::exchange(in_pause, false) && has_ended) return probe->pauses.finish(link);
    if (probe->jvmti_reports_pauses) return;
    if (probe->pauses.reads_inside_pauses(link)) {
        in_pause = !has_ended;
        if (in_pause) probe->pauses.start(link);
        if (has_ended && !collects_in_pauses(probe->jvm.collector)) probe->pauses.read_once(link, time, true);
    } else if (has_ended && line.find("->") == std::string_view::npos) {
        // Such a pause frees nothing, so the heap is the same after its stop. The others log their own figures.
        unread_pause = time;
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
    {"Safepoint \"", any_demand, on_resumed},
    {"Application time: ", any_demand, on_program_ran},
    {"Entering safepoint region", any_demand, on_entering},
    {"Total time for which", GCTAP_DETAIL_PAUSE_WAITS, on_stopped_time},
};

/// "[1234567ns][4242] message"
void on_line(const Link::Use& link, std::string_view line) {
    const std::size_t decorators = line.find("] ");
    if (decorators == std::string_view::npos) return;
    const std::string_view message(line.data() + decorators + 2, line.end());
    if (message.starts_with("GC(")) return on_collection(link, message, number_after(line, "["));
    for (const auto& watched : watched_lines) {
        if (message.starts_with(watched.start) && (watched.detail == any_demand || link.wants_detail(watched.detail)))
            watched.work(link, message);
    }
}

}  // namespace

void follow_log_watch(Parts& parts, const Link::Use& link, bool prompt) {
    probe = &parts;
    is_prompt = prompt;
    waits.follow(prompt && link.wants_detail(GCTAP_DETAIL_PAUSE_WAITS) && collects_in_pauses(parts.jvm.collector));
}

void on_log_lines(std::string_view lines) {
    const Link::Use link(probe->link);
    if (!link.wanted()) return;
    for (std::string_view rest = is_prompt ? lines : ""; !rest.empty();) {
        const std::size_t length = std::min(rest.find('\n'), rest.size());
        on_line(link, {rest.data(), length});
        rest.remove_prefix(std::min(length + 1, rest.size()));
    }
    if (char* room = link.reserve(lines.size())) {
        std::memcpy(room, lines.data(), lines.size());
        gctap_ring_commit(room, lines_record);
    }
}

}  // namespace gctap::hotspot
