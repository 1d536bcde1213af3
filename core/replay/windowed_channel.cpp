#include "replay/windowed_channel.h"

namespace gctap {
namespace {

/// Bounds the cycles whose ends were lost, and the capabilities that a damaged recording can name.
constexpr std::size_t most_remembered = 256;

}  // namespace

WindowedChannel::WindowedChannel(Bus& bus, Window& window, const ProcessStart& process)
    : bus_(bus), window_(window), process_(process), limits_(window.limits_for(process)) {
    if (limits_ && limits_->to <= std::max(limits_->from, process.time())) limits_.reset();
    if (limits_ && limits_->from <= process.time()) channel_ = &bus_.open(*process_);
}

bool WindowedChannel::is_past(const gctap_event& event, Ns limit) const {
    const Ns time(event.time_ns);
    if (time < limit || time <= last_stop_ || !pausing_.empty()) return false;
    if (event.hook == Stop::hook) return standstill_of(event_cast<Stop>(event)).from >= limit;
    // A tick ends the interval that lies before it.
    return event.hook != Tick::hook || time > limit;
}

// A limit that is a date without a zone is in the zone of its own day.
void WindowedChannel::follow_zone(const Tick& tick) {
    if (!tick.utc_offset_s() || tick.utc_offset_s() == process_->utc_offset_s()) return;
    process_->utc_offset_s(tick.utc_offset_s());
    limits_ = window_.limits_for(*process_);
}

void WindowedChannel::publish(gctap_event& event) {
    if (limits_ && event.hook == Tick::hook) follow_zone(event_cast<Tick>(event));
    if (!limits_) return;
    const Ns time(event.time_ns);
    if (channel_ == nullptr && is_past(event, limits_->from)) open(moved(limits_->from, time));
    if (channel_ != nullptr && !left_ && is_past(event, limits_->to)) {
        left_ = moved(limits_->to, time);
        window_.passed = true;
    }
    if (!left_) follow_stops(event);
    if (channel_ == nullptr) return remember(event);
    // A log may show only at its end what it lacks, so plugins stay until then.
    if (left_ && event.hook != Unavailable::hook) return;
    event.time_ns = left_.value_or(time).count();
    channel_->publish(event);
}

void WindowedChannel::follow_stops(const gctap_event& event) {
    if (event.hook == PauseStart::hook) pausing_.add(event_cast<PauseStart>(event).cycle());
    if (event.hook == CycleEnd::hook) pausing_.remove(event_cast<CycleEnd>(event).cycle());
    if (event.hook == PauseEnd::hook) {
        const auto& pause = event_cast<PauseEnd>(event);
        pausing_.remove(pause.cycle());
        last_stop_ = pause.time();
        resumed_ = std::max({resumed_, pause.time(), standstill_of(pause).to});
    }
    if (event.hook == Stop::hook) resumed_ = last_stop_ = Ns(event.time_ns);
}

void WindowedChannel::remember(const gctap_event& event) {
    if (event.hook == CpuSample::hook) cpu_.emplace(event_cast<CpuSample>(event));
    if (event.hook == Threads::hook) threads_.emplace(event_cast<Threads>(event));
    if (event.hook == Unavailable::hook && withdrawn_.size() < most_remembered) {
        withdrawn_.emplace(event_cast<Unavailable>(event).name(), event_cast<Unavailable>(event).reason());
    }
    if (event.hook == CycleEnd::hook) open_cycles_.erase(event_cast<CycleEnd>(event).cycle());
    if (event.hook == CycleStart::hook) {
        if (open_cycles_.size() == most_remembered) open_cycles_.erase(open_cycles_.begin());
        open_cycles_.emplace(event_cast<CycleStart>(event).cycle(), event_cast<CycleStart>(event));
    }
}

void WindowedChannel::open(Ns time) {
    const auto now = [&](auto event) {
        event.raw.event.time_ns = time.count();
        return event;
    };
    channel_ = &bus_.open(now(*process_).joined_late(true));
    for (const auto& [name, reason] : withdrawn_) channel_->publish(Unavailable(time).name(name).reason(reason));
    // These hold totals since the process began, and plugins count from the first that they get.
    if (cpu_) channel_->publish(now(**cpu_).cycle(std::nullopt).at(Moment::unknown));
    if (threads_) channel_->publish(now(**threads_).cycle(std::nullopt).at(Moment::tick));
    for (const auto& entry : open_cycles_) channel_->publish(now(*entry.second));
}

void WindowedChannel::close(const ProcessEnd& end) {
    const Ns time = end.time();
    if (limits_ && channel_ == nullptr && time > limits_->from) open(moved(limits_->from, time));
    window_.note(*process_, time, channel_ != nullptr);
    if (!limits_ || channel_ == nullptr) return;
    if (!left_ && time > limits_->to) left_ = moved(limits_->to, time);
    bus_.close(*std::exchange(channel_, nullptr), left_ ? ProcessEnd(*left_).ending(Ending::detached) : end);
}

}  // namespace gctap
