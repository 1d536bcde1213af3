// The points of the timeline, and what each keeps when it must stand for several.
#pragma once

#include <gctap/json.hpp>

#include "analysis/cpu_periods.hpp"
#include "analysis/thinned.hpp"

namespace report {

using namespace analysis;

struct StallPoint {
    Ns time;  // of its end
    Ns duration;
    std::string kind;
    std::string thread;

    void absorb(const StallPoint& later) {
        if (later.duration > duration) *this = later;
    }
    Json json() const {
        return Json().add("t_ms", time - duration).add("duration_ms", duration).add("kind", kind).add("thread", thread);
    }
};

struct CyclePoint {
    Ns time;  // of its end
    Ns duration;
    std::int64_t cycle;
    Scope scope;
    bool concurrent;
    std::string kind;

    void absorb(const CyclePoint& later) {
        if (later.duration > duration) *this = later;
    }
    Json json() const {
        Json point = Json().add("t_ms", time - duration).add("duration_ms", duration).add("cycle", cycle);
        return point.add("scope", name_of(scope)).add("concurrent", concurrent).add("kind", kind);
    }
};

struct HeapPoint {
    Ns time;
    std::optional<std::int64_t> before;
    std::int64_t used;
    std::optional<std::int64_t> committed;

    void absorb(const HeapPoint& later) {
        *this = {time, std::max(before, later.before), std::min(used, later.used),
                 std::max(committed, later.committed)};
    }
    Json json() const {
        Json point = Json().add("t_ms", time).add("before_bytes", before);
        return point.add("used_bytes", used).add("committed_bytes", committed);
    }
};

struct CpuPoint {
    Ns time;  // when its period began
    CpuUse use;

    void absorb(const CpuPoint& later) {
        use = {use.period + later.use.period, use.gc + later.use.gc, use.mutators + later.use.mutators,
               later.use.processors};
    }
    Json json() const {
        Json point = Json().add("t_ms", time + use.period / 2).add("period_ms", use.period);
        return point.add("gcu_percent", use.percent(use.gc)).add("mu_percent", use.percent(use.mutators));
    }
};

template <class Items>
std::vector<Json> json_of(const Items& items, std::vector<Json> list = {}) {
    for (const auto& item : items) list.push_back(item.json());
    return list;
}

/// Events come in the order of their ends, and a chart needs that of their beginnings.
template <class Point>
std::vector<Json> in_order(std::vector<Point> points, const auto& begin) {
    std::stable_sort(points.begin(), points.end(), [&](auto& a, auto& b) { return begin(a) < begin(b); });
    return json_of(points);
}

}  // namespace report
