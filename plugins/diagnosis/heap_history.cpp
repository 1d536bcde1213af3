#include "heap_history.hpp"

#include "long_stops.hpp"

namespace diagnosis {

void HeapHistory::Period::absorb(const Period& later) {
    allocated += later.allocated;
    promoted += later.promoted;
    stayed += later.stayed;
    copied += later.copied;
    local.add(later.local);
    global.add(later.global);
    least_used = std::min(least_used, later.least_used);
    most_used = std::max(most_used, later.most_used);
    size = std::max(size, later.size);
    live = std::max(live, later.live);
}

void HeapHistory::add(const PauseEnd& pause, Ns stopped, bool is_for_room) {
    const auto cpu = cpu_of(pause);
    knows_pause_cpu_ = knows_pause_cpu_ && (cpu || pause.concurrent());
    pause_cpu_ += cpu.value_or(pause.duration());
    size_ = pause.heap_committed_bytes().value_or(size_);
    if (!used_ && pause.cycle() == 0) used_ = 0;
    const bool is_local = pause.scope() == Scope::local;
    if (!is_local) all_global_.stopped += stopped;
    // A young collection empties eden whatever it was for.
    if (is_local || is_for_room) (is_local ? next_.local : next_.global).stopped += stopped;
    if (!is_local || pause.concurrent()) return;

    const std::int64_t grown = pause.heap_used_bytes().value_or(0) - used_.value_or(0);
    const std::int64_t promoted = pause.promoted_bytes().value_or(std::max<std::int64_t>(grown, 0));
    std::optional<std::int64_t> copied;
    for (const Space& space : pause.spaces()) {
        if (space.role() == SpaceRole::nursery) accumulate(copied, space.used_bytes());
    }
    if (copied && used_) most_copied_ = std::max<std::optional<std::int64_t>>(most_copied_, *copied + promoted);
    if (!used_) return;
    next_.copied += static_cast<double>(copied.value_or(0) + promoted);
    // Some runtimes allocate straight into the old generation, which is promotion too.
    next_.promoted += static_cast<double>(std::max(promoted, grown - copied.value_or(0)));
}

void HeapHistory::add(const CycleEnd& cycle, bool is_for_room) {
    size_ = cycle.heap_goal_bytes().value_or(cycle.heap_committed_bytes().value_or(size_));
    if (!last_) return;
    last_->size = size_;
    const bool is_whole = cycle.outcome() != Outcome::abandoned && cycle.outcome() != Outcome::increment;
    const Collections one{is_whole ? 1.0 : 0.0, {}, cycle.concurrent() ? cycle.duration() : Ns{}};
    if (cycle.scope() == Scope::local) return last_->local.add(one);
    if (is_for_room) last_->global.add(one);
    all_global_.add(one);
    used_after_global_ += one.count * static_cast<double>(used_.value_or(0));
}

void HeapHistory::add_collection(Ns time, std::optional<std::int64_t> before, std::int64_t after, Scope scope) {
    // Where nothing is known of the collection before, this one is taken to have freed what was allocated since.
    const std::int64_t earlier = used_.value_or(after);
    const std::int64_t grown = std::max<std::int64_t>(before.value_or(after) - earlier, 0);
    const std::int64_t counted = std::exchange(counted_, std::nullopt).value_or(grown);
    next_.allocated = static_cast<double>(used_ ? std::max<std::int64_t>(counted, 0) : grown);
    if (scope == Scope::local) next_.stayed = static_cast<double>(std::max<std::int64_t>(after - earlier, 0));
    next_.time = time;
    next_.least_used = next_.most_used = after;
    next_.size = size_;
    if (last_) periods_.add(*last_);
    last_ = std::exchange(next_, {});
    used_ = after;
}

void HeapHistory::confirm(std::int64_t live, bool is_exact) {
    if (!last_) return;
    if (is_exact) most_exactly_alive_ = std::max(most_exactly_alive_.value_or(0), live);
    last_->live = live;
    ++confirmations_;
}

std::vector<HeapHistory::Period> HeapHistory::periods() const {
    std::vector<Period> all = periods_.points();
    if (!last_) return all;
    all.push_back(*last_);
    all.back().local.add(next_.local);
    all.back().global.add(next_.global);
    return all;
}

}  // namespace diagnosis
