#include "runtimes/node/sampled_heap.h"

#include <algorithm>
#include <cmath>

#include "runtimes/node/records.h"

namespace gctap::node {
namespace {

/// V8 gives an object above this size a page of its own.
constexpr std::int64_t largest_regular_object = std::int64_t{128} << 10;
/// As many as fit in a census, which stand for 32 GB.
constexpr std::size_t most_held = GCTAP_RING_MAX_RECORD / sizeof(std::int64_t);

}  // namespace

void Estimate::add(std::int64_t size, double weight) {
    const double chance = -std::expm1(-static_cast<double>(size) / static_cast<double>(NODE_SAMPLING_INTERVAL));
    objects += weight / chance;
    const double more = weight / chance * static_cast<double>(size);
    bytes += more;
    variance += more * more * (1 - chance);
    largest = std::max(largest, size);
}

void SampledHeap::count(const Sample& sample, double weight) {
    allocated_[{sample.site, sample.size > largest_regular_object}].add(sample.size, weight);
}

void SampledHeap::add(std::int64_t id, std::int64_t size, Site site) {
    if (id <= last_ || held_.size() == most_held) return;
    count(held_[id] = {size, std::move(site)}, 1);
    ++added_;
    added_estimate_.add(size);
}

void SampledHeap::take_census(const std::vector<std::int64_t>& held, int moment, std::int64_t allocated_bytes) {
    const std::int64_t newest =
        std::max({last_, held.empty() ? 0 : held.back(), held_.empty() ? 0 : held_.rbegin()->first});
    std::vector<Sample> died_young;
    std::erase_if(held_, [&](const auto& entry) {
        if (std::binary_search(held.begin(), held.end(), entry.first)) return false;
        if (entry.first > before_last_) died_young.push_back(entry.second);
        return true;
    });
    if (!died_young.empty()) {
        died_young_.insert(died_young_.end(), died_young.begin(), died_young.end());
        share_unseen(died_young_);
        died_young_ = std::move(died_young);
    }
    const double unexplained = static_cast<double>(allocated_bytes) - std::exchange(added_estimate_, {}).bytes;
    if (newest - last_ > std::exchange(added_, 0)) unseen_bytes_ += unexplained;
    survived_ = moment == NODE_AFTER_FULL ? newest : last_;
    before_last_ = std::exchange(last_, newest);
}

void SampledHeap::share_unseen(const std::vector<Sample>& among) {
    if (unseen_bytes_ <= 0 || among.empty()) return;
    Estimate seen;
    for (const Sample& sample : among) seen.add(sample.size);
    const double weight = std::exchange(unseen_bytes_, 0) / seen.bytes;
    for (const Sample& sample : among) count(sample, weight);
}

void SampledHeap::add_survivors_to(std::map<Site, Estimate>& sites) const {
    for (const auto& [id, sample] : held_) {
        if (id <= survived_) sites[sample.site].add(sample.size);
    }
}

}  // namespace gctap::node
