#include "trend.hpp"

namespace diagnosis {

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
    return Growth{{first->time, last.time}, first->used, last.used};
}

}  // namespace diagnosis
