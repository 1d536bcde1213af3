#include "samplers/cpu_history.h"

#include <algorithm>

namespace gctap {

void CpuHistory::add(Ns time, CpuTime reading) {
    const auto added = readings_.insert_or_assign(time, reading).first;
    const auto later = gc_readings_.lower_bound(time);
    if (added != readings_.begin() && later != gc_readings_.begin()) {
        const auto [from, first] = *std::prev(added);
        const Ns before = first.total - first.gc.value_or(last_gc_);
        const Ns after = reading.total - reading.gc.value_or(std::prev(later)->second);
        for (auto each = gc_readings_.begin(); each != later; ++each) {
            const double share = std::max(0.0, std::chrono::duration<double>(each->first - from) / (time - from));
            const Ns mutator = before + std::chrono::duration_cast<Ns>((after - before) * share);
            readings_.try_emplace(each->first, CpuTime{each->second, each->second + mutator});
        }
    }
    gc_readings_.erase(gc_readings_.begin(), later);
}

void CpuHistory::add_gc(Ns time, Ns gc) {
    constexpr std::size_t most_waiting = 1 << 16;
    if (gc_readings_.size() < most_waiting) gc_readings_[time] = gc;
}

void CpuHistory::forget_before(Ns time) {
    while (readings_.size() > 1 && std::next(readings_.begin())->first <= time) {
        last_gc_ = std::max(last_gc_, readings_.begin()->second.gc.value_or(Ns{}));
        readings_.erase(readings_.begin());
    }
}

std::optional<CpuHistory::Split> CpuHistory::split(Ns time, Moment at, double processors, Ns unsettled) {
    forget_before(time);
    if (readings_.empty()) return std::nullopt;
    const auto& [from, first] = *readings_.begin();
    Split split{std::max(last_gc_, first.gc.value_or(Ns{})), {}};
    split.mutator = first.total - split.gc;

    if (from < time && readings_.size() > 1) {
        const auto& [to, second] = *std::next(readings_.begin());
        const Ns gc = std::max(Ns{}, second.gc.value_or(Ns{}) - split.gc);
        const auto scaled = [](Ns span, double factor) { return std::chrono::duration_cast<Ns>(span * factor); };
        const double share = static_cast<double>((time - from).count()) / static_cast<double>((to - from).count());
        split.mutator += scaled(second.total - first.total - gc, share);
        if (at == Moment::end) {
            split.gc += std::min(gc, scaled(time - from, processors));
        } else if (at == Moment::start) {
            split.gc += std::max(Ns{}, gc - scaled(to - time, processors));
        } else {
            split.gc += scaled(gc, share);
        }
    }
    answered_ = {std::max(answered_.gc, split.gc), std::max(answered_.mutator, split.mutator - unsettled)};
    return answered_;
}

}  // namespace gctap
