#include "trend.hpp"

namespace diagnosis {
namespace {

/// The rise without its steepest tenth of the time, which may be one step, and without the last tenth, of which too
/// little came later to level it down.
std::int64_t gradual_rise(std::span<const Floor> floors) {
    const Ns tenth = (floors.back().time - floors.front().time) / 10;
    std::int64_t steepest = 0;
    std::size_t from = 0;
    std::size_t to = 1;
    for (; floors[to].time <= floors.back().time - tenth && to + 1 < floors.size(); ++to) {
        while (from + 1 < to && floors[to].time - floors[from].time > tenth) ++from;
        steepest = std::max(steepest, floors[to].used - floors[from].used);
    }
    return floors[to - 1].used - floors.front().used - steepest;
}

}  // namespace

void level_down(std::vector<Floor>& floors) {
    for (std::size_t i = floors.size(); i > 1; --i)
        floors[i - 2].used = std::min(floors[i - 2].used, floors[i - 1].used);
}

std::optional<Growth> steady_rise(std::span<const Floor> floors, Ns from, double most_tail) {
    if (floors.empty()) return std::nullopt;
    const auto first = std::partition_point(floors.begin(), floors.end() - 1, [&](auto& f) { return f.time < from; });
    const Floor& last = floors.back();
    if (last.time <= first->time || last.used <= first->used) return std::nullopt;
    const auto reaching = [&](double part) {
        return std::partition_point(first + 1, floors.end() - 1, [&](auto& f) {
            return static_cast<double>(f.used - first->used) < part * static_cast<double>(last.used - first->used);
        });
    };
    const auto begun = reaching(0.1);
    const auto almost_done = reaching(0.9);
    const Ns span = last.time - first->time;
    const bool steady = almost_done - begun >= 2 && ratio(almost_done->time - std::prev(begun)->time, span) >= 0.4;
    if (!steady || ratio(last.time - almost_done->time, span) > most_tail) return std::nullopt;
    // What is loaded at the start, and wavers after that, has most of its rise in the first half.
    const auto time_to = [&](double part) { return ratio(reaching(part)->time - first->time, span); };
    if (time_to(0.5) < 0.2 || time_to(0.7) < 0.75 - most_tail) return std::nullopt;
    if (fraction(gradual_rise({first, floors.end()}), last.used - first->used) < 0.15) return std::nullopt;
    return Growth{{first->time, last.time}, first->used, last.used};
}

}  // namespace diagnosis
