// A pause's start and end, joined, in the terms of IBM's heap: nursery, and small and large object areas.
#pragma once

#include <algorithm>
#include <gctap/events.hpp>
#include <vector>

namespace verbose {

using namespace gctap;
using Count = std::optional<std::int64_t>;

/// One space or the sum of several, in bytes. A sum is unknown if any part is.
struct Area {
    Count used;
    Count total;
    Count free;

    static Area of(Count used, Count total) {
        // A runtime's figures are not all read at one instant, so `used` can exceed `total`.
        return {used, total, used && total ? Count(std::max<std::int64_t>(*total - *used, 0)) : std::nullopt};
    }

    Count percent() const {
        if (!free || !total) return std::nullopt;
        return *total > 0 ? static_cast<std::int64_t>(static_cast<__int128>(*free) * 100 / *total) : 0;
    }
};

inline void add_to(std::optional<Area>& sum, const Area& area) {
    const auto plus = [](Count a, Count b) { return a && b ? Count(*a + *b) : std::nullopt; };
    sum = sum ? Area{plus(sum->used, area.used), plus(sum->total, area.total), plus(sum->free, area.free)} : area;
}

/// The heap at one moment. It outlives the event that it comes from.
struct Occupancy {
    std::vector<std::pair<std::string, Area>> spaces;
    std::optional<Area> nursery;
    std::optional<Area> tenured;  // soa and loa together
    std::optional<Area> soa;
    std::optional<Area> loa;
    Area heap;

    static Occupancy of(const Event auto& pause) {
        Occupancy all;
        for (const Space& space : pause.spaces()) {
            const Area area = Area::of(space.used_bytes(), space.committed_bytes());
            all.spaces.emplace_back(space.name(), area);
            if (space.role() == SpaceRole::nursery) add_to(all.nursery, area);
            if (space.role() != SpaceRole::tenured && space.role() != SpaceRole::large) continue;
            add_to(all.tenured, area);
            add_to(space.role() == SpaceRole::large ? all.loa : all.soa, area);
        }
        all.heap = Area::of(pause.heap_used_bytes(), pause.heap_committed_bytes());
        if (!all.heap.free && all.complete()) {
            std::optional<Area> sum = all.nursery;
            if (all.tenured) add_to(sum, *all.tenured);
            all.heap = sum.value_or(all.heap);
        }
        return all;
    }

    bool divided() const { return nursery || tenured; }
    /// Whether the areas tell all that `heap` does.
    bool complete() const { return tenured && tenured->free && (!nursery || nursery->free); }
};

/// How the world was stopped.
struct Stopping {
    std::optional<Ns> time;
    std::optional<Ns> mean;
    Count threads;
    Count last_tid;
    std::string last_thread;
    std::optional<Ns> given_idle;

    /// The mean time that threads sat idle until all had stopped. The thread that stops them counts as one of them.
    std::optional<Ns> idle() const {
        if (given_idle || !time || !threads || *threads < 0) return given_idle;
        if (*threads == 0) return time;
        return mean ? std::optional(*time - *mean + *mean / (*threads + 1)) : std::nullopt;
    }

    void update(const Event auto& pause) {
        if (pause.time_to_stop()) time = pause.time_to_stop();
        if (pause.mean_time_to_stop()) mean = pause.mean_time_to_stop();
        if (pause.mean_idle()) given_idle = pause.mean_idle();
        if (pause.threads_waited()) threads = pause.threads_waited();
        if (pause.last_tid()) last_tid = pause.last_tid();
        if (!pause.last_thread().empty()) last_thread = pause.last_thread();
    }
};

/// The figures of option `extended`.
struct Extended {
    Count remembered_set;
    Count buffer_count;
    Count buffer_bytes;
    Count buffer_requested_bytes;
    Count outside_count;
    Count outside_bytes;
};

/// What a stanza tells, beyond what its pause_end does.
struct Pause {
    Ns began{};
    bool delayed = false;
    Stopping stopping;
    Extended extended;
    Occupancy before;
    Occupancy after;

    void start(const PauseStart& start, bool with_extended) {
        began = start.time();
        delayed = start.delayed();
        stopping.update(start);
        before = Occupancy::of(start);
        if (!with_extended) return;
        extended = {start.remembered_set(),         start.buffer_count(),  start.buffer_bytes(),
                    start.buffer_requested_bytes(), start.outside_count(), start.outside_bytes()};
    }

    void end(const PauseEnd& end) {
        began = work_of(end).from;
        stopping.update(end);
        after = Occupancy::of(end);
        if (!before.heap.used) before.heap = Area::of(end.heap_before_bytes(), before.heap.total);
    }
};

/// Empty if it is unknown.
inline std::string_view role_of(const PausePhase& phase) {
    return phase.role() == PhaseRole::unknown ? "" : name_of(phase.role());
}

/// IBM's three reasons for a pause.
enum class Reason { af, sys, con };

inline Reason reason_of(const PauseEnd& pause) {
    if (pause.trigger() == Trigger::program || pause.trigger() == Trigger::tool) return Reason::sys;
    // HotSpot may run a collection of its own choice on the way to the one that was asked for.
    if (pause.in_explicit_call()) return Reason::sys;
    return pause.concurrent() ? Reason::con : Reason::af;
}

}  // namespace verbose
