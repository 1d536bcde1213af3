// The stops of the timeline, and the longest ones in detail.
#pragma once

#include <map>

#include "analysis/stacks.hpp"
#include "diagnosis/verdict_words.hpp"
#include "series.hpp"

namespace report {

using diagnosis::StopDetail;

/// All the stops that one point stands for.
struct StopTotals {
    std::int64_t stops = 1;
    std::int64_t pauses = 0;
    Ns stopped{};
    Ns paused{};
    Ns longest_pause{};

    StopTotals operator+(const StopTotals& more) const {
        return {stops + more.stops, pauses + more.pauses, stopped + more.stopped, paused + more.paused,
                std::max(longest_pause, more.longest_pause)};
    }
    Json json() const {
        Json json = Json().add("pauses", pauses).add("stopped_ms", stopped);
        return json.add("paused_ms", paused).add("longest_pause_ms", longest_pause);
    }
};

struct StopPoint {
    Ns time;
    StopDetail detail;
    Ns work;  // the pause, or the operation of a stop that is not for GC
    StopTotals totals;

    void absorb(const StopPoint& later) {
        const StopTotals both = totals + later.totals;
        if (later.detail.stopped > detail.stopped) *this = later;
        totals = both;
    }
    Json with_work(Json json) const { return json.add(detail.cycle ? "pause_ms" : "operation_ms", work); }
    Json json() const {
        Json point = with_work(Json().add("t_ms", time).add("stopped_ms", detail.stopped));
        point.add("time_to_stop_ms", detail.time_to_stop).add("cycle", detail.cycle).add("kind", detail.kind);
        point.add("cause", detail.cause);
        if (detail.time_to_stop > detail.stopped / 10) point.add("last_thread", detail.last_thread);
        return totals.stops > 1 ? point.add("slice", totals.json()) : point;
    }
};

class Stops {
public:
    explicit Stops(std::size_t points) : points_(points) {}

    void add(const PauseEnd& pause) {
        const Ns length = pause.duration();
        add(pause, length, {.pauses = 1, .paused = length, .longest_pause = length});
    }
    void add(const Stop& stop) { add(stop, parts_of(stop, standstill_of(stop).length()).operations, {}); }

    std::optional<Ns> longest() const {
        return longest_.empty() ? std::nullopt : std::optional(longest_.begin()->first);
    }

    void write(Json& json, const ProcessStart& process, const Zones& zones) const {
        std::vector<Json> listed;
        for (const auto& [length, stop] : longest_)
            listed.push_back(Json(stop.json).add("sentence", diagnosis::stop_sentence(stop.detail, process, zones)));
        json.add("long_pause_ms", diagnosis::default_long_pause).add("long_pauses", long_pauses_);
        json.add("longest", listed).add("stops_slice_ms", points_.slice());
        json.add("stops", in_order(points_.points(), [](const StopPoint& point) { return point.time; }));
    }

private:
    static constexpr std::size_t most_listed = 10;

    struct Listed {
        StopDetail detail;
        Json json;
    };

    static std::optional<std::vector<Json>> phases_of(const Stop& /*stop*/) { return std::nullopt; }
    static std::optional<std::vector<Json>> phases_of(const PauseEnd& pause) {
        if (pause.phases().empty()) return std::nullopt;
        std::vector<Json> list;
        for (const PausePhase& phase : pause.phases()) {
            list.push_back(Json().add("name", phase.name()).add("duration_ms", phase.duration()));
        }
        return list;
    }

    void add(const auto& event, Ns work, StopTotals totals) {
        totals.stopped = covered_.add(standstill_of(event));
        StopPoint point{standstill_of(event).from, StopDetail(event), work, totals};
        if (point.detail.stopped > diagnosis::default_long_pause) ++long_pauses_;
        if (longest_.size() < most_listed || point.detail.stopped > longest_.rbegin()->first) {
            Json json = point.with_work(point.detail.json()).add("phases", phases_of(event));
            const Stack stack = stack_of(event.last_stack());
            json.add("last_stack", stack_json(stack)).add_texts("last_code", stack_lines(stack));
            longest_.emplace(point.detail.stopped, Listed{point.detail, json});
            if (longest_.size() > most_listed) longest_.erase(std::prev(longest_.end()));
        }
        points_.add(std::move(point));
    }

    StoppedTime covered_;
    Thinned<StopPoint> points_;
    std::multimap<Ns, Listed, std::greater<>> longest_;
    std::int64_t long_pauses_ = 0;
};

}  // namespace report
