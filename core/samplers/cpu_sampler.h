#pragma once

#include "samplers/cpu_history.h"
#include "samplers/tasks.h"

namespace gctap {

/// Makes cpu_sample events, from readings that it takes from outside and those that the source gives.
class CpuSampler {
public:
    CpuSampler(const Process& process, Tasks& tasks, const CpuLimits& limits);

    void read_from_outside();
    /// A source's own totals.
    void add(const CpuSample& reading);
    /// Notes the quota's state, for ticks and exit. It costs more than a reading.
    bool has_reading_since(Ns time) const { return history_.reaches(time); }
    void read_limits();

    /// Ask in time order. Nothing without a reading: a process that has been reaped can no longer be read.
    /// `paused` is how long a pause that is under way at that time has lasted.
    std::optional<CpuSample> sample(Ns time, Moment at, Ns paused = {});
    void forget_before(Ns time) { history_.forget_before(time); }
    std::int64_t readings() const { return readings_; }

private:
    Tasks& tasks_;
    const CpuLimits& limits_;
    std::optional<clockid_t> clock_;
    CpuHistory history_;
    std::int64_t readings_ = 0;
    bool sees_gc_threads_ = false;  ///< otherwise only the source knows GC time
    std::optional<double> processors_;
    std::optional<Ns> throttled_;
};

}  // namespace gctap
