#pragma once

#include "runtimes/shared/stack_adapter.h"

namespace gctap::node {

/// What some samples stand for.
struct Estimate {
    double bytes = 0;
    double objects = 0;
    std::int64_t largest = 0;
    double variance = 0;  ///< of the bytes

    /// Adds `weight` samples of an object of this size.
    void add(std::int64_t size, double weight = 1);
};

using Site = std::shared_ptr<const Frames>;

/// Follows one isolate's samples, from the readings that records.h describes.
///
/// Where the probe left a reading out, samples died unseen, which gaps in the ids show. The bytes that the other
/// samples do not account for were then garbage that died young. They are shared among the sites of the samples that
/// were seen to die young just before and just after.
class SampledHeap {
public:
    /// By site, and by whether the objects are large.
    using Allocated = std::map<std::pair<Site, bool>, Estimate>;

    void add(std::int64_t id, std::int64_t size, Site site);

    /// Ends a reading. `held` is sorted, and `moment` is one of those in records.h.
    void take_census(const std::vector<std::int64_t>& held, int moment, std::int64_t allocated_bytes);

    /// Counts what died unseen without waiting for a later reading.
    void count_unseen() { share_unseen(died_young_); }

    /// What has been allocated since the last call.
    Allocated take_allocated() { return std::exchange(allocated_, {}); }

    void add_survivors_to(std::map<Site, Estimate>& sites) const;

private:
    struct Sample {
        std::int64_t size;
        Site site;
    };

    void count(const Sample& sample, double weight);
    void share_unseen(const std::vector<Sample>& among);

    std::map<std::int64_t, Sample> held_;
    std::vector<Sample> died_young_;  ///< at the last reading that showed any
    Allocated allocated_;
    std::int64_t added_ = 0;  ///< in this reading
    Estimate added_estimate_;
    double unseen_bytes_ = 0;
    // The highest ids of the last reading, of the one before it, and of what has survived a collection.
    std::int64_t last_ = 0;
    std::int64_t before_last_ = 0;
    std::int64_t survived_ = 0;
};

}  // namespace gctap::node
