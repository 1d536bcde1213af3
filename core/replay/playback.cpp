#include "replay/playback.h"

#include <gctap/text.hpp>
#include <utility>

#include "system/scan.h"

namespace gctap {

Playback::Playback(Stage& stage, ProcessStart start)
    : bus_(stage.bus), channel_(&bus_.open(start.id(stage.next_process++))), now_(start.time()) {
    expect_ticks({});
}

void Playback::expect_ticks(const std::set<Ns>& periods) {
    missing_.periods = bus_.demand().periods;
    std::erase_if(missing_.periods, [&](Ns wanted) {
        return std::any_of(periods.begin(), periods.end(), [&](Ns given) { return wanted % given == Ns{}; });
    });
    next_tick_ = missing_.next_tick(now_).value_or(Ns::max());
}

void Playback::tick_before(Ns time) {
    // A wrong date in a log must not bring years of empty reports.
    constexpr int most_in_a_row = 100'000;
    for (int count = 0; next_tick_ < time; ++count) {
        channel_->publish(Tick(next_tick_));
        next_tick_ = missing_.next_tick(count < most_in_a_row ? next_tick_ : time).value_or(Ns::max());
    }
}

void Playback::publish(gctap_event& event) {
    now_ = std::max(now_, Ns(event.time_ns));
    event.time_ns = now_.count();
    if (next_tick_ < now_) tick_before(now_);
    if (event.hook == Tick::hook && next_tick_ == now_) next_tick_ = missing_.next_tick(now_).value_or(Ns::max());
    channel_->publish(event);
}

void Playback::end(ProcessEnd end) {
    now_ = std::max(now_, end.time());
    end.raw.event.time_ns = now_.count();
    tick_before(now_);
    bus_.close(*std::exchange(channel_, nullptr), end);
}

void LogPlayback::take(const gctap_event& event) {
    if (event.hook == Unavailable::hook) {
        const auto& news = event_cast<Unavailable>(event);
        return lacks(news.name(), std::string(news.reason()));
    }
    if (stage_.bus.demand().wants_hook(event.hook)) timeline_.take(event);
}

void LogPlayback::lacks(std::string_view name, const std::string& reason) {
    if (std::find(gives_.begin(), gives_.end(), name) == gives_.end()) return;
    const auto [entry, is_new] = lacking_.emplace(name, reason);
    if (is_new && playback_) playback_->publish(Unavailable().name(entry->first).reason(reason).raw.event);
}

void LogPlayback::unparsed(const Bytes& file, std::string_view line) {
    ++unparsed_;
    if (std::exchange(showed_unparsed_, true)) return;
    constexpr std::size_t most_shown = 200;
    stage_.console.say("{}: the first GC line that was not understood: {}", file.name(),
                       trimmed(line).substr(0, most_shown));
}

Playback& LogPlayback::playback() {
    if (playback_) return *playback_;
    const std::vector<std::string_view> all = Demand{~std::uint64_t{0}, ~std::uint64_t{0}}.capabilities();
    const std::vector<std::string> names(all.begin(), all.end());
    std::vector<Capability> capabilities;
    for (const std::string& name : names) {
        Capability& capability = capabilities.emplace_back().name(name);
        if (std::find(gives_.begin(), gives_.end(), name) == gives_.end()) capability.reason(otherwise_);
        if (const auto found = lacking_.find(name); found != lacking_.end()) capability.reason(found->second);
    }
    const Description& known = description;
    ProcessStart start(known.from);
    start.pid(known.pid).command(known.command).runtime(known.runtime).version(known.version);
    start.collector(known.collector).processors(known.processors).wall_clock(known.wall_clock);
    start.utc_offset_s(known.utc_offset_s).heap_max_bytes(known.heap_max_bytes).capabilities(capabilities);
    return playback_.emplace(stage_, start);
}

void LogPlayback::release(Ns time) {
    Playback& to = playback();
    unparsed_ += timeline_.release(time, [&](gctap_event& event) { to.publish(event); });
    if (unparsed_ > 0) to.publish(Lost().what(Loss::lines).count(std::exchange(unparsed_, 0)).raw.event);
}

void LogPlayback::end(Ns time) {
    release(Ns::max());
    playback().end(ProcessEnd(time));
}

}  // namespace gctap
