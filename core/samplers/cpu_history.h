#pragma once

#include <gctap/events.hpp>
#include <map>

namespace gctap {

struct CpuTime {
    std::optional<Ns> gc;  ///< absent where only the source knows it
    Ns total{};
};

/// Readings of a process's CPU time, from which the totals at a moment between two of them follow.
/// A pause has a reading of its own; the end of a concurrent cycle gives the probe no chance to take one.
class CpuHistory {
public:
    struct Split {
        Ns gc{};
        Ns mutator{};
    };

    void add(Ns time, CpuTime reading);
    /// For a reading of the collector's time alone. The program's part follows from the whole readings on either side.
    void add_gc(Ns time, Ns gc);

    bool reaches(Ns time) const { return !readings_.empty() && readings_.rbegin()->first >= time; }

    /// Forgets what no question from `time` on will need.
    void forget_before(Ns time);

    /// Ask in time order; the answers never decrease. GC threads work up to a cycle's end and from its start, and
    /// rest between, so `at` says on which side of the moment their time between two readings is taken to lie.
    /// Up to `unsettled` of the total may belong to a pause whose GC time the source has yet to report. It is left out.
    std::optional<Split> split(Ns time, Moment at, double processors, Ns unsettled = {});

private:
    std::map<Ns, CpuTime> readings_;
    std::map<Ns, Ns> gc_readings_;  ///< that wait for a later whole one
    Ns last_gc_{};                  ///< of the readings forgotten
    Split answered_;
};

}  // namespace gctap
