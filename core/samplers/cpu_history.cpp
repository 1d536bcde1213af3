#include "samplers/cpu_history.h"

#include <algorithm>

namespace gctap {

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
