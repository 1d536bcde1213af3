// Utilisation by CPU time: cuts a process's CPU totals into the periods of cycles and of the timer.
#pragma once

#include <gctap/events.hpp>
#include <map>
#include <utility>

namespace analysis {

using namespace gctap;

struct CpuUse {
    Ns period{};
    Ns gc{};
    Ns mutators{};
    std::optional<double> processors;

    /// Absent if the period has no length, or the processors are unknown.
    std::optional<double> percent(Ns cpu) const {
        const double capacity = processors.value_or(0) * static_cast<double>(period.count());
        return capacity > 0 ? std::optional(100 * static_cast<double>(cpu.count()) / capacity) : std::nullopt;
    }
};

/// The CPU time between the first sample that it is given and the latest.
class CpuSpan {
public:
    void add(const CpuSample& sample) {
        if (!first_) first_ = {sample.time(), sample.gc_cpu(), sample.mutator_cpu(), sample.process().processors()};
        use_ = {sample.time() - first_->period, sample.gc_cpu() - first_->gc, sample.mutator_cpu() - first_->mutators,
                use_.processors ? use_.processors : first_->processors};
        if (sample.processors()) use_.processors = sample.processors();
    }

    const CpuUse& use() const { return use_; }

private:
    std::optional<CpuUse> first_;
    CpuUse use_;
};

inline bool is_increment(const CycleEnd& cycle) {
    return cycle.outcome() == Outcome::increment || cycle.outcome() == Outcome::last_increment;
}

class CpuPeriods {
public:
    void add(const CpuSample& sample) {
        if (!processors_) processors_ = sample.process().processors();
        if (sample.processors()) processors_ = sample.processors();
        const Totals totals{sample.time(), sample.gc_cpu(), sample.mutator_cpu()};
        if (!cycle_base_) cycle_base_ = timer_base_ = totals;
        if (sample.at() == Moment::tick) tick_ = totals;
        const auto cycle = sample.cycle();
        if (!cycle) return;
        if (sample.at() == Moment::end) remember(ends_, *cycle, totals);
    }

    /// Absent if the cycle was abandoned or lacks a sample; its CPU time then counts in the next period.
    std::optional<CpuUse> end_cycle(const CycleEnd& cycle) {
        const auto end = ends_.extract(cycle.cycle());
        if (!end || cycle.outcome() == Outcome::abandoned) return std::nullopt;
        // The first of all has none before it, and CPU totals start with the process.
        if (cycle.cycle() == 0 && !last_cycle_ && cycle.process().unobserved_cycles() == 0) cycle_base_ = Totals{};
        if (!is_increment(cycle)) {
            last_cycle_ = cycle.cycle();
            return advance(cycle_base_, end.mapped());
        }
        // Marking that goes straight on from the cycle that began it is no increment of its own.
        if (!cycle_base_ || cycle.cycle() == last_cycle_) return std::nullopt;
        return between(*cycle_base_, end.mapped());
    }

    /// Absent if the timer has brought no sample since the last call.
    std::optional<CpuUse> end_timer_period() {
        const auto tick = std::exchange(tick_, std::nullopt);
        return tick ? advance(timer_base_, *tick) : std::nullopt;
    }

private:
    /// Bounds the samples whose cycle_end was lost.
    static constexpr std::size_t most_open = 256;

    struct Totals {
        Ns time;
        Ns gc;
        Ns mutators;
    };
    using ByCycle = std::map<std::int64_t, Totals>;

    static void remember(ByCycle& samples, std::int64_t cycle, const Totals& totals) {
        if (samples.size() >= most_open) samples.erase(samples.begin());
        samples[cycle] = totals;
    }

    CpuUse between(const Totals& from, const Totals& to) const {
        return {to.time - from.time, to.gc - from.gc, to.mutators - from.mutators, processors_};
    }

    std::optional<CpuUse> advance(std::optional<Totals>& base, const Totals& to) const {
        if (!base) return std::nullopt;
        if (to.time <= base->time) return CpuUse{.processors = processors_};
        const CpuUse use = between(*base, to);
        base = to;
        return use;
    }

    std::optional<double> processors_;
    std::optional<Totals> cycle_base_;
    std::optional<Totals> timer_base_;
    std::optional<Totals> tick_;
    std::optional<std::int64_t> last_cycle_;
    ByCycle ends_;
};

}  // namespace analysis
