// A process's resident memory over time, in bounded memory.
#pragma once

#include "analysis/resident.hpp"
#include "analysis/thinned.hpp"
#include "trend.hpp"

namespace diagnosis {

class ResidentHistory {
public:
    /// The least of each part around some time.
    struct Point {
        Ns time;
        Parts parts;
        std::int64_t threads = 0;

        void absorb(const Point& later);
    };

    /// The state at the last reading.
    struct Latest {
        std::int64_t resident_bytes = 0;
        std::int64_t own_bytes = 0;      // without mapped files
        std::int64_t charged_bytes = 0;  // against the limit
        std::optional<std::int64_t> limit_bytes;
    };

    void add(const ResidentMemory& memory);
    void forget_trend() { points_ = Thinned<Point>(most_points); }

    const std::optional<Latest>& latest() const { return latest_; }
    std::optional<std::int64_t> peak() const { return peak_; }
    std::int64_t most_charged() const { return most_charged_; }

    /// What the other processes of its cgroup hold. Its own bytes are read at another moment than the cgroup's, so this
    /// is the least of the last few readings.
    std::int64_t charged_to_others() const { return std::ranges::min(of_others_); }

    /// Without the last few, if in them the process let go of its memory on its way out.
    std::span<const Point> points(bool has_ended) const;

    /// Growth of the sum of these parts, which is steady and has not stopped.
    std::optional<Growth> growth(std::span<const MemoryPart> parts, bool has_ended, const auto& matters) const {
        std::vector<Floor> floors;
        for (const Point& point : points(has_ended)) floors.push_back({point.time, point.parts.sum(parts)});
        if (floors.empty()) return std::nullopt;
        const std::vector<Floor> read = floors;
        level_down(floors);
        // The last few floors of memory that comes and goes are high by chance, so a rise must stand clear of that.
        std::int64_t wavering = 0;
        for (std::size_t i = 0; i < read.size(); ++i) wavering += (read[i].used - floors[i].used) / std::ssize(read);
        // A leak can begin late, or after a warm-up that is far larger.
        const Ns span = floors.back().time - floors.front().time;
        for (const Ns recent : {span, span / 4 * 3, span / 2, span / 4}) {
            const auto found = steady_rise(floors, floors.back().time - recent);
            if (found && found->bytes() >= 4 * wavering && matters(*found)) return found;
        }
        return std::nullopt;
    }

    /// The same of the number of threads.
    std::optional<Growth> growth_of_threads(bool has_ended) const;

    /// The first point from this time on. There must be some.
    const Point& at(Ns time) const;

    /// The sum of the most that each of these parts held.
    std::int64_t most_of(std::span<const MemoryPart> parts) const;
    /// The most, at one time, of all that is neither the heap, nor its tables, nor files. Absent if the parts are
    /// unknown.
    std::optional<std::int64_t> most_outside_heap() const { return most_outside_heap_; }

    /// The commonest name among its threads, and how many have it.
    const std::string& pool() const { return pool_; }
    std::int64_t pool_threads() const { return pool_threads_; }

private:
    static constexpr std::size_t most_points = 128;

    Thinned<Point> points_{most_points};
    Parts most_;
    std::optional<std::int64_t> most_outside_heap_;
    std::optional<Latest> latest_;
    std::optional<std::int64_t> peak_;
    std::int64_t most_charged_ = 0;
    std::array<std::int64_t, 3> of_others_{};
    std::string pool_;
    std::int64_t pool_threads_ = 0;
};

inline constexpr std::array heap_parts{MemoryPart::heap, MemoryPart::heap_free};

}  // namespace diagnosis
