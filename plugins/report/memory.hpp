// The generations, promotion, and memory outside the heap, over time.
#pragma once

#include "analysis/account.hpp"
#include "series.hpp"

namespace report {

struct GenerationsPoint {
    Ns time;
    std::optional<std::int64_t> nursery;
    std::optional<std::int64_t> tenured;
    std::optional<std::int64_t> large;

    void absorb(const GenerationsPoint& later) { *this = later; }
    Json json() const {
        Json point = Json().add("t_ms", time).add("nursery_bytes", nursery);
        return point.add("tenured_bytes", tenured).add("large_bytes", large);
    }
};

/// One size over time. Thinning keeps its peaks.
class SizeSeries {
public:
    explicit SizeSeries(std::size_t points) : points_(points) {}

    void add(Ns time, std::optional<std::int64_t> bytes, std::optional<std::int64_t> limit = {}) {
        if (!bytes) return;
        points_.add({time, *bytes});
        gauge_.set(bytes, limit ? limit : gauge_.limit);
    }

    /// Absent if it was never above zero.
    std::optional<Json> json() const {
        if (gauge_.most <= 0) return std::nullopt;
        Json json = Json().add("most_bytes", gauge_.most).add("limit_bytes", gauge_.limit);
        return json.add("slice_ms", points_.slice()).add("points", json_of(points_.points()));
    }

private:
    struct Point {
        Ns time;
        std::int64_t bytes;

        void absorb(const Point& later) {
            if (later.bytes > bytes) *this = later;
        }
        Json json() const { return Json().add("t_ms", time).add("bytes", bytes); }
    };

    Thinned<Point> points_;
    Gauge gauge_;
};

class MemorySeries {
public:
    explicit MemorySeries(std::size_t points)
        : generations_(points), promotion_(points), metadata_(points), direct_(points) {}

    void add(const PauseEnd& pause) {
        promotion_.add(pause.time(), pause.promoted_bytes());
        if (collects(pause)) add_spaces(pause);
    }

    void add(const CycleEnd& cycle) { add_spaces(cycle); }

    void add(const MemoryUse& use) {
        metadata_.add(use.time(), use.metadata_bytes(), use.metadata_limit_bytes());
        direct_.add(use.time(), use.direct_bytes(), use.direct_limit_bytes());
        metadata_is_reported_ = metadata_is_reported_ || use.metadata_bytes();
    }

    void write(Json& json) const {
        json.add("generations_slice_ms", generations_.slice()).add("generations", json_of(generations_.points()));
        json.add("promotion", promotion_.json()).add("metadata", metadata_.json()).add("direct", direct_.json());
    }

private:
    void add_spaces(const auto& event) {
        const auto used = [&](SpaceRole role) {
            std::optional<std::int64_t> bytes;
            for (const Space& space : event.spaces()) {
                if (space.role() == role) accumulate(bytes, space.used_bytes());
            }
            return bytes;
        };
        if (const auto nursery = used(SpaceRole::nursery)) {
            generations_.add({event.time(), nursery, used(SpaceRole::tenured), used(SpaceRole::large)});
        }
        if (!metadata_is_reported_) metadata_.add(event.time(), used(SpaceRole::metadata));
    }

    Thinned<GenerationsPoint> generations_;
    SizeSeries promotion_;
    SizeSeries metadata_;
    SizeSeries direct_;
    bool metadata_is_reported_ = false;  // by memory_use, which is then preferred to the spaces
};

}  // namespace report
