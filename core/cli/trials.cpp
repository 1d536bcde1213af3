#include "cli/trials.h"

#include <gctap/schema.h>

#include <cstring>
#include <deque>

#include "system/clock.h"
#include "system/scan.h"

namespace gctap {
namespace {

/// What goes into every field of a kind. Events are made from their schemas, so a new field is tried at once.
struct Filling {
    bool present = true;  ///< else only the fields that cannot be absent
    std::int64_t number = 1000;
    std::int64_t enumerator = 1;
    Ns step = 10ms;  ///< between events; durations are half of it
    std::size_t list_length = 2;
    std::vector<std::string> texts{"ordinary"};
};

/// One process, made up.
class Script {
public:
    Script(Bus& bus, std::vector<std::string> hooks, Filling filling, std::int64_t id = 1)
        : bus_(bus), hooks_(std::move(hooks)), filling_(std::move(filling)) {
        auto start = make<ProcessStart>();
        std::vector<Capability> given;
        // The names are literals, and so end in a NUL.
        for (const std::string_view name : Demand{~std::uint64_t{0}, ~std::uint64_t{0}}.capabilities()) {
            if (filling_.present) given.push_back(Capability().name(name.data()));  // NOLINT(bugprone-suspicious-*)
        }
        if (filling_.present) start.pid(4000 + id).utc_offset_s(3600).wall_clock(1'735'689'600s);
        channel_ = &bus.open(start.id(id).capabilities(given));
    }

    template <Event... E>
    Script& send() {
        (channel_->publish(make<E>()), ...);
        return *this;
    }

    Script& begin_cycle(std::int64_t cycle) {
        cycle_ = cycle;
        return send<CycleStart>().snapshots(Moment::start);
    }
    Script& pause(std::int64_t cycle) {
        cycle_ = cycle;
        return send<PauseStart, PauseEnd>();
    }
    Script& end_cycle(std::int64_t cycle) {
        cycle_ = cycle;
        return send<CardCleaning, CardRefinement>().snapshots(Moment::end).send<MemoryUse, CycleEnd, Survivors>();
    }

    Script& cycles(int count) {
        for (int made = 0; made < count; ++made) {
            const std::int64_t cycle = cycle_ + 1;
            begin_cycle(cycle).pause(cycle).end_cycle(cycle).send<Stop, Stall, Tick, Custom>();
            send<AllocationSample, AllocationSample, OutOfMemory>();
            for (const std::string& hook : hooks_) {
                if (contains(hook, ".")) channel_->publish(make<Custom>().name(hook));
            }
        }
        return *this;
    }

    Script& withdraw(const char* name) {
        channel_->publish(make<Unavailable>().name(name));
        return *this;
    }

    Script& drop_output() {
        channel_->publish(make<Lost>().what(Loss::output));
        return *this;
    }

    void end() { bus_.close(*channel_, make<ProcessEnd>()); }

private:
    Script& snapshots(Moment at) {
        moment_ = at;
        return send<Threads, HeapRegions, AllocContexts, NumaPlacement, CpuSample>();
    }

    template <Event E>
    E make() {
        lists_.clear();
        E event(now_ += filling_.step);
        fill(*gctap_schema_of(E::hook), reinterpret_cast<char*>(&event.raw), 0);
        if constexpr (requires { event.cycle(); }) event.cycle(cycle_);
        if constexpr (requires { event.at(); }) event.at(moment_);
        if constexpr (std::same_as<E, Tick>) event.raw.utc_offset_s = 3600;
        if constexpr (std::same_as<E, PauseEnd>) event.raw.stopped_from_ns = (now_ - filling_.step / 2).count();
        return event;
    }

    void fill(const gctap_schema& schema, char* record, std::int64_t index) {
        auto* slots = reinterpret_cast<std::uint64_t*>(record + schema.present_offset);
        for (const gctap_field& field : std::span(schema.fields, schema.count)) {
            if (!filling_.present && field.kind != GCTAP_KIND_ID && field.kind != GCTAP_KIND_SPAN) continue;
            const auto store = [&](const auto& value) { std::memcpy(slots + field.slot, &value, sizeof value); };
            gctap_mark(slots, slots + field.slot);
            switch (field.kind) {
                case GCTAP_KIND_REAL: store(static_cast<double>(filling_.number)); break;
                case GCTAP_KIND_SPAN:
                case GCTAP_KIND_NS: store(filling_.step.count() / 2); break;
                case GCTAP_KIND_FLAG: store(cycle_ % 2); break;
                case GCTAP_KIND_ENUM: store(filling_.enumerator + cycle_ % 2); break;
                case GCTAP_KIND_TEXT: store(filling_.texts[texts_used_++ % filling_.texts.size()].c_str()); break;
                case GCTAP_KIND_LIST:
                    store(list_of(*field.element(), record_depth_ == 0 ? filling_.list_length : 1));
                    break;
                default: store(filling_.number + index);
            }
        }
    }

    gctap_list list_of(const gctap_schema& element, std::size_t length) {
        auto* items = reinterpret_cast<char*>(lists_.emplace_back(length * element.size / 8).data());
        ++record_depth_;
        for (std::size_t index = 0; index < length; ++index) fill(element, items + index * element.size, index);
        --record_depth_;
        return {items, static_cast<std::uint32_t>(length), element.size};
    }

    Bus& bus_;
    std::vector<std::string> hooks_;
    Filling filling_;
    Channel* channel_ = nullptr;
    Ns now_{};
    std::int64_t cycle_ = 0;
    Moment moment_ = Moment::unknown;
    std::size_t texts_used_ = 0;
    int record_depth_ = 0;
    std::deque<std::vector<std::uint64_t>> lists_;  ///< of the latest event
};

std::vector<std::string> odd_names() {
    std::string long_name;
    while (long_name.size() < 20000) long_name += "é日";
    return {"",       "\"quoted\\\" <b>&'", "two\nlines\r\t", "\033[31mred\a", "%s%s%s%n {} {0}", "\xf0\x9f\x97\x91",
            long_name};
}

using Hooks = const std::vector<std::string>&;

constexpr Trial all_trials[] = {
    {"an ordinary run", [](Bus& bus, Hooks hooks) { Script(bus, hooks, {.step = 1s}).cycles(6).end(); }},
    {"no process", [](Bus& /*bus*/, Hooks /*hooks*/) {}},
    {"no cycles", [](Bus& bus, Hooks hooks) { Script(bus, hooks, {}).end(); }},
    {"absent fields", [](Bus& bus, Hooks hooks) { Script(bus, hooks, {.present = false}).cycles(3).end(); }},
    {"zeros and empty lists",
     [](Bus& bus, Hooks hooks) { Script(bus, hooks, {.number = 0, .step = {}, .list_length = 0}).cycles(3).end(); }},
    {"large figures and long lists",
     [](Bus& bus, Hooks hooks) {
         Script(bus, hooks, {.number = std::int64_t{1} << 44, .step = 1h, .list_length = 2000}).cycles(2).end();
     }},
    {"values from a newer SDK",
     [](Bus& bus, Hooks hooks) { Script(bus, hooks, {.enumerator = 9999}).cycles(2).end(); }},
    {"odd names", [](Bus& bus, Hooks hooks) { Script(bus, hooks, {.texts = odd_names()}).cycles(7).end(); }},
    {"lost events",
     [](Bus& bus, Hooks hooks) {
         Script script(bus, hooks, {});
         script.send<Lost, PauseEnd, CycleEnd>().begin_cycle(1).send<PauseStart, Lost>().cycles(1).drop_output();
         script.send<Lost>().end_cycle(9).withdraw(PauseEnd::hook_name).begin_cycle(10).send<PauseStart>().end();
     }},
    {"overlapping cycles",
     [](Bus& bus, Hooks hooks) {
         Script(bus, hooks, {}).begin_cycle(1).pause(1).cycles(2).pause(1).end_cycle(1).end();
     }},
    {"several processes",
     [](Bus& bus, Hooks hooks) {
         Script first(bus, hooks, {}, 1);
         Script second(bus, hooks, {}, 2);
         first.begin_cycle(1);
         second.cycles(2);
         first.pause(1).end_cycle(1).end();
         second.cycles(1).end();
     }},
};

}  // namespace

std::span<const Trial> trials() { return all_trials; }

}  // namespace gctap
