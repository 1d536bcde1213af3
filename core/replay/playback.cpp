#include "replay/playback.h"

#include <gctap/schema.h>

#include <array>
#include <cstring>
#include <utility>

#include "system/scan.h"

namespace gctap {
namespace {

#define SIZE_OF_EVENT(name, Class, CONSTANT, number) sizeof(Class),
constexpr std::size_t largest_event = std::max({GCTAP_HOOKS(SIZE_OF_EVENT)});

/// Whether its text is ASCII and its durations are not negative, so that the Decoder would have nothing to mend.
bool is_plain(const gctap_event& event) {
    static const auto suspects = [] {
        std::array<std::vector<gctap_field>, hook_limit> by_hook;
        for (std::uint32_t hook = 0; hook < hook_limit; ++hook) {
            const gctap_schema* schema = gctap_schema_of(hook);
            if (schema == nullptr) continue;
            for (const gctap_field& field : std::span(schema->fields, schema->count)) {
                if (field.kind == GCTAP_KIND_SPAN || field.kind == GCTAP_KIND_TEXT) by_hook[hook].push_back(field);
            }
        }
        return by_hook;
    }();
    const char* slots = reinterpret_cast<const char*>(&event) + gctap_schema_of(event.hook)->present_offset;
    unsigned char bits = 0;
    for (const gctap_field& field : suspects[event.hook]) {
        const void* value = slots + 8 * field.slot;
        if (field.kind == GCTAP_KIND_TEXT) {
            for (const char* text = *static_cast<const char* const*>(value); *text != 0; ++text) bits |= *text;
        } else if (*static_cast<const std::int64_t*>(value) < 0) {
            return false;
        }
    }
    return bits < 0x80;
}

}  // namespace

Playback::Playback(ReplayContext& context, ProcessStart start) : bus_(context.bus), now_(start.time()) {
    start.id(context.next_process++);
    if (context.window.is_set()) {
        windowed_ = std::make_unique<WindowedChannel>(bus_, context.window, start);
    } else {
        channel_ = &bus_.open(start);
    }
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
        Tick tick(next_tick_);
        deliver(tick.raw.event);
        next_tick_ = missing_.next_tick(count < most_in_a_row ? next_tick_ : time).value_or(Ns::max());
    }
}

void Playback::publish(gctap_event& event) {
    now_ = std::max(now_, Ns(event.time_ns));
    event.time_ns = now_.count();
    if (next_tick_ < now_) tick_before(now_);
    if (event.hook == Tick::hook && next_tick_ == now_) next_tick_ = missing_.next_tick(now_).value_or(Ns::max());
    deliver(event);
}

void Playback::end(ProcessEnd end) {
    now_ = std::max(now_, end.time());
    end.raw.event.time_ns = now_.count();
    tick_before(now_);
    if (windowed_) return windowed_->close(end);
    bus_.close(*std::exchange(channel_, nullptr), end);
}

void LogPlayback::Description::set(std::string_view name, std::optional<std::int64_t> number) {
    if (!number) return;
    std::erase_if(settings, [&](const Setting& each) { return each.name == name; });
    settings.push_back({std::string(name), number});
}

std::optional<std::int64_t> LogPlayback::Description::setting(std::string_view name) const {
    const auto found = std::find_if(settings.begin(), settings.end(), [&](auto& each) { return each.name == name; });
    return found != settings.end() ? found->number : std::nullopt;
}

void LogPlayback::take(const gctap_event& event) {
    if (event.hook == Unavailable::hook) {
        const auto& notice = event_cast<Unavailable>(event);
        return lacks(notice.name(), std::string(notice.reason()));
    }
    // Where a window's limits fall must not depend on what the plugins want.
    if (!context_.bus.demand().wants_hook(event.hook) && !context_.window.is_set()) return;
    if (!playback_) return timeline_.take(event);
    if (is_plain(event)) {
        // The bus stamps the event, so it gets a copy.
        alignas(gctap_event) std::array<char, largest_event> copy;
        return pass_on(*static_cast<gctap_event*>(std::memcpy(copy.data(), &event, event.size)));
    }
    std::string bytes;
    encode(event, bytes);
    if (gctap_event* valid = decoder_.decode(event.hook, bytes)) return pass_on(*valid);
    ++unparsed_;
}

void LogPlayback::follow_zone(Ns last_line, std::optional<std::int64_t> utc_offset_s) {
    if (!utc_offset_s || std::exchange(utc_offset_s_, utc_offset_s).value_or(*utc_offset_s) == utc_offset_s) return;
    constexpr std::size_t most_waiting = 64;
    if (zone_changes_.size() == most_waiting) zone_changes_.pop_back();
    zone_changes_.push_back(Tick(last_line).utc_offset_s(utc_offset_s));
}

void LogPlayback::change_zones_before(Ns time) {
    for (; !zone_changes_.empty() && zone_changes_.front().time() < time; zone_changes_.pop_front())
        playback_.value().publish(zone_changes_.front().raw.event);
}

void LogPlayback::pass_on(gctap_event& event) {
    change_zones_before(Ns(event.time_ns));
    if (unparsed_ > 0) playback_.value().publish(Lost().what(Loss::lines).count(std::exchange(unparsed_, 0)).raw.event);
    playback_.value().publish(event);
}

void LogPlayback::lacks(std::string_view name, const std::string& reason) {
    if (std::find(gives_.begin(), gives_.end(), name) == gives_.end()) return;
    const auto [entry, is_new] = lacking_.emplace(name, reason);
    if (is_new && playback_) playback_.value().publish(Unavailable().name(entry->first).reason(reason).raw.event);
}

void LogPlayback::unparsed(const Bytes& file, std::string_view line) {
    ++unparsed_;
    if (std::exchange(showed_unparsed_, true)) return;
    constexpr std::size_t most_shown = 200;
    context_.console.say("{}: the first GC line that was not understood: {}", file.name(),
                         trimmed(line).substr(0, most_shown));
}

void LogPlayback::start() {
    if (playback_) return;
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
    start.title(known.title)
        .file(known.file)
        .joined_late(known.joined_late)
        .memory_limit_bytes(known.memory_limit_bytes);
    std::vector<GcSetting> settings;
    settings.reserve(known.settings.size());
    for (const Setting& each : known.settings) {
        settings.push_back(GcSetting().name(each.name).number(each.number).text(each.text).chosen_by(each.chosen_by));
    }
    if (!settings.empty()) start.settings(settings);
    playback_.emplace(context_, start);
    const std::int64_t malformed = timeline_.release(Ns::max(), [&](gctap_event& event) { pass_on(event); });
    unparsed_ += malformed;
}

void LogPlayback::end(Ns time, Ending ending) {
    start();
    change_zones_before(time);
    if (unparsed_ > 0) playback_.value().publish(Lost().what(Loss::lines).count(unparsed_).raw.event);
    ProcessEnd end(time);
    playback_.value().end(ending != Ending::unknown ? end.ending(ending) : end);
}

}  // namespace gctap
