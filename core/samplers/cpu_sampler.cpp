#include "samplers/cpu_sampler.h"

#include <cmath>

#include "system/clock.h"

namespace gctap {

CpuSampler::CpuSampler(const Process& process, Tasks& tasks, const CpuLimits& limits) : tasks_(tasks), limits_(limits) {
    clockid_t clock{};
    if (clock_getcpuclockid(process.pid(), &clock) == 0) clock_ = clock;
}

void CpuSampler::read_from_outside() {
    if (!clock_) return;
    ++readings_;
    const auto gc = tasks_.gc_cpu();
    sees_gc_threads_ = gc.has_value();
    const Ns time = monotonic_now();
    if (const auto total = read_clock(*clock_)) history_.add(time, {gc, *total});
}

void CpuSampler::add(const CpuSample& reading) {
    if (!GCTAP_HAS(&reading.raw, mutator_cpu_ns)) return history_.add_gc(reading.time(), reading.gc_cpu());
    history_.add(reading.time(), {reading.gc_cpu(), reading.gc_cpu() + reading.mutator_cpu()});
}

void CpuSampler::read_limits() {
    if (const auto processors = limits_.processors()) processors_ = processors;
    if (const auto throttled = limits_.throttled()) throttled_ = throttled;
}

std::optional<CpuSample> CpuSampler::sample(Ns time, Moment at, Ns paused) {
    const bool at_cycle = at == Moment::start || at == Moment::end;
    if (!at_cycle && !history_.reaches(time)) return std::nullopt;
    // Under a quota, GC threads still run on as many CPUs at once as they can.
    const double processors = std::ceil(processors_.value_or(1));
    const Ns unsettled = sees_gc_threads_ ? Ns{} : std::chrono::duration_cast<Ns>(paused * processors);
    const auto split = history_.split(time, at, processors, unsettled);
    if (!split) return std::nullopt;
    CpuSample sample = CpuSample(time).at(at).gc_cpu(split->gc).mutator_cpu(split->mutator);
    if (!at_cycle) sample.throttled(throttled_).processors(processors_);
    return sample;
}

}  // namespace gctap
