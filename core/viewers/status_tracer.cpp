#include "viewers/status_tracer.h"

namespace gctap {
namespace {

/// The process can lie, so a total stops growing long before it could overflow.
std::int64_t plus(std::optional<std::int64_t> total, std::int64_t more) {
    constexpr std::int64_t most = std::int64_t{1} << 61;
    return std::min(total.value_or(0) + std::clamp<std::int64_t>(more, 0, most), most);
}

void take_heap(ProcessStatus& status, const auto& event) {
    if (!event.heap_used_bytes()) return;
    status.heap_used_bytes = event.heap_used_bytes();
    status.heap_committed_bytes = event.heap_committed_bytes();
    if (event.spaces().empty()) return;
    status.young_used_bytes = status.old_used_bytes = std::nullopt;
    for (const Space& space : event.spaces()) {
        auto& used = space.role() == SpaceRole::nursery ? status.young_used_bytes : status.old_used_bytes;
        if (space.used_bytes() && space.role() != SpaceRole::metadata) used = plus(used, *space.used_bytes());
    }
}

void add_stopped(ProcessStatus& status, Interval stop) {
    status.stopped = Ns(plus(status.stopped.value_or(Ns{}).count(), stop.length().count()));
}

}  // namespace

void StatusTracer::join(const ProcessStart& process) {
    const std::string title(process.title().empty() ? process.command() : process.title());
    constexpr std::size_t longest_text = 256;
    const auto cut = [](std::string_view text) { return std::string(text.substr(0, longest_text)); };
    processes_[process.id()] = {
        &process, {process.pid().value_or(0), cut(title), cut(process.runtime()), cut(process.collector())}};
}

std::vector<Listener> StatusTracer::listeners(const ProcessStart& process) {
    const auto call = [](void* status, const gctap_event* event) {
        take(*static_cast<ProcessStatus*>(status), *event);
    };
    std::vector<Listener> all;
    for (const std::uint32_t hook : {PauseStart::hook, PauseEnd::hook, Stop::hook, CycleEnd::hook}) {
        all.push_back({hook, call, &processes_.at(process.id()).status});
    }
    return all;
}

void StatusTracer::take(ProcessStatus& status, const gctap_event& event) {
    if (event.hook == PauseStart::hook) {
        if (const auto bytes = event_cast<PauseStart>(event).allocated_bytes())
            status.allocated_bytes = plus(status.allocated_bytes, *bytes);
    } else if (event.hook == PauseEnd::hook) {
        status.pauses = plus(status.pauses, 1);
        add_stopped(status, standstill_of(event_cast<PauseEnd>(event)));
        take_heap(status, event_cast<PauseEnd>(event));
    } else if (event.hook == Stop::hook) {
        add_stopped(status, standstill_of(event_cast<Stop>(event)));
    } else {
        take_heap(status, event_cast<CycleEnd>(event));
    }
}

std::vector<ProcessStatus> StatusTracer::statuses() const {
    std::vector<ProcessStatus> all;
    for (const auto& [id, followed] : processes_) {
        ProcessStatus& status = all.emplace_back(followed.status);
        status.watched = time_of(*followed.process) - followed.process->time();
        // A probe sends no pauses while no plugin takes them, and that is not a count of none.
        const bool counted = bus_.demand(status.pid).wants<PauseEnd>();
        status.pauses = counted ? std::optional(status.pauses.value_or(0)) : std::nullopt;
        status.stopped = counted ? std::optional(status.stopped.value_or(Ns{})) : std::nullopt;
    }
    return all;
}

}  // namespace gctap
