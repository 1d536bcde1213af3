// One stop and where its time went, and the longest stops so far.
#pragma once

#include "analysis/stop_parts.hpp"

namespace diagnosis {

using namespace analysis;

/// The CPU time that a pause got, if that is known. A log counts it in steps of 10 ms, too coarse for a short pause.
inline std::optional<Ns> cpu_of(const PauseEnd& pause) {
    if (pause.gc_cpu()) return pause.gc_cpu();
    if (!pause.user_cpu() || pause.duration() < std::chrono::milliseconds(40)) return std::nullopt;
    return *pause.user_cpu() + pause.system_cpu().value_or(Ns{});
}

/// A pause, or a stop not for GC. Its parts add up to `stopped`.
struct StopDetail {
    Ns time{};  // when it began
    Ns stopped{};
    std::optional<std::int64_t> cycle;  // absent if it was not for GC
    std::string kind;
    std::string cause;
    std::string last_thread;
    std::optional<Ns> time_to_stop;
    Ns work{};
    std::optional<Ns> not_running;  // no GC thread ran, and it is not known to have been blocked; else `work` holds it
    bool waited_for_cpu = false;    // that time is known to have been a wait for a CPU
    std::optional<Ns> blocked;
    Ns rest{};  // the runtime's own time around the work, and in setting the threads going again

    explicit StopDetail(const PauseEnd& pause) : StopDetail(pause, pause.kind()) {
        cycle = pause.cycle();
        cause = pause.cause();
        const StopParts parts = parts_of(pause, stopped);
        work = parts.pauses;
        rest = parts.resuming + parts.other;
        const auto cpu = cpu_of(pause);
        Ns idle = std::max(work - cpu.value_or(work), Ns{});
        work -= idle;
        if (pause.blocked()) {
            blocked = take_from(idle, pause.blocked());
            *blocked += take_from(rest, *pause.blocked() - *blocked);
            if (!cpu) *blocked += take_from(work, *pause.blocked() - *blocked);
        }
        if (cpu) not_running = idle;
        waited_for_cpu = pause.cpu_wait() >= idle / 2;
    }

    explicit StopDetail(const Stop& stop) : StopDetail(stop, stop.operation()) {
        const StopParts parts = parts_of(stop, stopped);
        work = parts.operations;
        rest = parts.resuming;
    }

    Json json(Json record = {}) const {
        record.add("from_ms", time)
            .add("stopped_ms", stopped)
            .add("cycle", cycle)
            .add(cycle ? "kind" : "operation", kind);
        record.add("cause", cause).add("time_to_stop_ms", time_to_stop).add("last_thread", last_thread);
        record.add("work_ms", work).add("cpu_wait_ms", not_running).add("blocked_ms", blocked).add("other_ms", rest);
        return not_running ? record.add("cpu_wait_measured", waited_for_cpu) : record;
    }

private:
    StopDetail(const auto& event, std::string_view name)
        : time(standstill_of(event).from),
          stopped(standstill_of(event).length()),
          kind(name),
          last_thread(event.last_thread()),
          time_to_stop(event.time_to_stop()) {}
};

/// The longest stops so far, longest first.
class Longest {
public:
    explicit Longest(std::size_t most) : most_(most) {}

    void add(const StopDetail& stop) {
        const auto shorter = [&](const StopDetail& other) { return other.stopped < stop.stopped; };
        if (all_.size() >= most_ && (all_.empty() || !shorter(all_.back()))) return;
        all_.insert(std::find_if(all_.begin(), all_.end(), shorter), stop);
        if (all_.size() > most_) all_.pop_back();
    }

    const std::vector<StopDetail>& all() const { return all_; }

private:
    std::size_t most_;
    std::vector<StopDetail> all_;
};

}  // namespace diagnosis
