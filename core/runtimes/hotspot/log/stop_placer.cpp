#include "runtimes/hotspot/log/stop_placer.h"

#include <algorithm>

#include "system/clock.h"

namespace gctap::hotspot {
namespace {

constexpr Ns stamp_resolution = 1ms;

Interval starting_at(Ns from, Ns length) { return {from, from + length}; }

}  // namespace

void StopPlacer::place(Safepoint& safepoint, std::span<Pause* const> held) {
    Ns work{};
    for (const Pause* pause : held) work += pause->work.length();
    const Ns length = std::max(safepoint.span.length(), work);

    // The time since the last safepoint is exact. The stamp keeps an error in an earlier place from lasting.
    Ns from = safepoint.span.from;
    if (safepoint_end_ && safepoint.since_last) {
        from = std::clamp(*safepoint_end_ + *safepoint.since_last, from - stamp_resolution, from + stamp_resolution);
    }
    const Ns reaching = std::min(safepoint.stopping.time_to_stop.value_or(Ns{}), length - work);
    const Ns until_first_event = held.empty() ? length : reaching + held.front()->work.length();
    from = std::max({from, end_, published_ - until_first_event});
    safepoint.span = starting_at(from, length);

    Ns next = from + reaching;
    for (Pause* pause : held) next = (pause->work = starting_at(next, pause->work.length())).to;
    safepoint_end_ = end_ = safepoint.span.to;
}

void StopPlacer::place(Pause& pause) {
    const Ns length = pause.work.length();
    pause.work = starting_at(std::max({pause.work.from, end_, published_ - length}), length);
    end_ = pause.work.to;
}

}  // namespace gctap::hotspot
