#pragma once

#include "bus/bus.h"
#include "replay/window.h"

namespace gctap {

/// Shows plugins only the part of a process that lies in a window, as if they had joined at its start and left at
/// its end. A limit that falls inside a stop moves to that stop's end, so adjoining windows add up to the whole.
class WindowedChannel {
public:
    WindowedChannel(Bus& bus, Window& window, const ProcessStart& process);

    /// Takes the process's events in time order.
    void publish(gctap_event& event);
    void close(const ProcessEnd& end);

    const ProcessStart& process() const { return *process_; }

private:
    bool is_past(const gctap_event& event, Ns limit) const;
    /// Where a limit really falls, given that nothing from before it goes on at `now`.
    Ns moved(Ns limit, Ns now) const { return std::max(limit, std::min(resumed_, now)); }
    void follow_zone(const Tick& tick);
    void follow_stops(const gctap_event& event);
    void remember(const gctap_event& event);
    void open(Ns time);

    Bus& bus_;
    Window& window_;
    Kept<ProcessStart> process_;
    std::optional<Interval> limits_;  ///< absent if none of the process lies in the window
    Channel* channel_ = nullptr;
    std::optional<Ns> left_;

    CycleSet pausing_;
    Ns last_stop_ = Ns::min();  ///< the time of its event, which others that belong to it share
    Ns resumed_ = Ns::min();

    // What plugins must know of the time before the window.
    std::map<std::int64_t, Kept<CycleStart>> open_cycles_;
    std::optional<Kept<CpuSample>> cpu_;
    std::optional<Kept<Threads>> threads_;
    std::map<std::string, std::string> withdrawn_;
};

}  // namespace gctap
