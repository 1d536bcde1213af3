// The lines that show a thread held up while others ran, or memory running out.
#include "runtimes/hotspot/log/gc_log.h"
#include "system/clock.h"

namespace gctap::hotspot {
namespace {

constexpr std::size_t most_stalled_threads = 10'000;

/// The name in `Thread "main" 1 locked.`, which may itself hold quotes.
std::string thread_in(std::string_view text) {
    text = after(text, "Thread \"");
    return std::string(text.substr(0, text.rfind('"')));
}

}  // namespace

bool GcLog::read_z_stall(const LogLine& line) {
    std::string_view text = line.message;
    Stall stall(line.time);
    if (eat(text, "Allocation Stall (")) {
        stall.kind("allocation").reason(StallReason::allocation);
    } else if (eat(text, "Relocation Stall (")) {
        stall.kind("relocation").reason(StallReason::relocation);
    } else {
        return false;
    }
    const auto duration = take_duration(text);
    if (!duration || !text.ends_with(')')) return false;
    const std::string thread(text.substr(0, text.size() - 1));
    enqueue(Kept(stall.duration(*duration).tid(line.tid).thread(thread)));
    return true;
}

// No collection can start while a thread is in a JNI critical section. A stall is the wait before the pause.
bool GcLog::read_gc_locker(const LogLine& line) {
    const auto stall = [&](Ns duration) {
        return Stall(line.time).kind("critical section").reason(StallReason::critical_section).duration(duration);
    };
    std::string_view text = line.message;
    if (eat(text, "Allocation failed. Thread stalled by JNI critical section.")) {
        // If the last holder has just left, its line is already written, and this thread waits only for the pause.
        if (text.ends_with("\" 0 locked.") || locked_out_.size() >= most_stalled_threads) return true;
        locked_out_.push_back({line.time, line.tid, thread_in(text)});
    } else if (eat(text, "Setting _needs_gc.")) {
        locked_out_.clear();  // A new wait begins, so the line that ended the last one was lost.
    } else if (eat(text, "Performing GC after exiting critical section.")) {
        const std::string holder = thread_in(text);
        for (const LockedOut& each : std::exchange(locked_out_, {})) {
            if (line.time <= each.since) continue;
            enqueue(Kept(stall(line.time - each.since).tid(each.tid).thread(each.thread).holder(holder)));
        }
    } else if (eat(text, "Thread blocked to ")) {
        // JDK 25 times the wait itself, and names no holder. A thread that would enter also waits out the pause.
        const bool enters = text.starts_with("enter");
        text = after(text, "Resumed after ");
        const Ns waited = eat_decimal(text, 1ms).value_or(Ns{}) - (enters ? last_pause_length_ : Ns{});
        const std::string thread = thread_in(text);
        if (waited >= 1ms) enqueue(Kept(stall(waited).tid(line.tid).thread(thread)));
    } else {
        return false;
    }
    return true;
}

bool GcLog::read_out_of_memory(const LogLine& line) {
    std::string_view text = line.message;
    const auto publish = [&](MemoryKind memory, const std::string& thread) {
        const std::string message(line.message);
        enqueue(Kept(OutOfMemory(line.time).memory(memory).message(message).tid(line.tid).thread(thread)));
        return true;
    };
    if (eat(text, "Out Of Memory (") && text.ends_with(')')) {
        return publish(MemoryKind::heap, std::string(text.substr(0, text.size() - 1)));
    }
    if (text.starts_with("Metaspace (") && contains(text, ") allocation failed for size ")) {
        return publish(MemoryKind::metadata, "");
    }
    const std::size_t at = text.find(": Retried waiting for GCLocker too often");
    return at != std::string_view::npos && publish(MemoryKind::heap, std::string(text.substr(0, at)));
}

}  // namespace gctap::hotspot
