// Predicts what a run would have cost in a heap of another size. docs/reference/sizing.md gives the method.
#pragma once

#include "case.hpp"

namespace diagnosis {

/// The live data at its peak.
struct LiveData {
    std::int64_t least = 0;
    std::int64_t most = 0;
};

struct Prediction {
    double stopped = 0;         // a share of the time
    double collecting = 0;      // the part of that which depends on the heap's size
    double concurrent = 0;      // the share of the processors that GC takes between pauses
    std::optional<double> gcu;  // the share of them that it takes in all
    double global_cycles = 0;
};

class HeapModel {
public:
    /// Absent if the runtime has no heap size, or no collection has shown the heap's use.
    static std::optional<HeapModel> of(const Case& c);

    /// The size that the run had: the heap's limit, or what it came to if it took no notice of that.
    std::int64_t today() const { return today_; }
    const LiveData& live() const { return live_; }

    /// What the run cost.
    const Prediction& measured() const { return measured_; }

    /// Absent if that much `live` data would not fit. Less than the most that may be alive gives a hopeful prediction.
    std::optional<Prediction> at(std::int64_t size, std::int64_t live) const;
    std::optional<Prediction> at(std::int64_t size) const { return at(size, live_.most); }

    /// Whether a heap of this size holds that much live data, and what is allocated during a concurrent cycle.
    bool holds(std::int64_t size, std::int64_t live) const;

    /// The rise of the live data in the second half of the run, or of its upper bound.
    Growth late_growth() const;

    /// The totals of the run.
    const HeapHistory::Period& whole() const { return whole_; }

private:
    /// Of the collections that depend on the heap's size, in seconds.
    struct Load {
        double local_stopped = 0;
        double local_concurrent = 0;
        double global_cycles = 0;
        double global_bytes = 0;  // the sum of what they have to trace
    };

    explicit HeapModel(const Case& c, std::vector<HeapHistory::Period> periods);

    void estimate_live_data();
    void price_global_cycles();
    /// `size` is absent for the sizes that the run had.
    Load load(std::optional<std::int64_t> size, double most_live) const;
    double size_in(const HeapHistory::Period& period) const;
    Prediction predict(double stopped, double concurrent, double global_cycles) const;

    const Case* case_;
    std::vector<HeapHistory::Period> periods_;
    std::vector<double> likely_live_;  // in each period
    HeapHistory::Period whole_{};
    std::int64_t today_ = 0;
    LiveData live_;
    double believed_live_ = 0;  // at the peak, for the costs
    Load seen_;
    double stopped_per_byte_ = 0;  // of a global cycle, in seconds
    double concurrent_per_byte_ = 0;
    double headroom_ = 0;
    Prediction measured_;
};

}  // namespace diagnosis
