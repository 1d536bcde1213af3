// Turns threads' running totals of allocation into what each allocated since the last report.
#pragma once

#include <algorithm>
#include <gctap/events.hpp>
#include <map>
#include <utility>
#include <vector>

namespace analysis {

using namespace gctap;

struct Allocator {
    std::int64_t id = 0;
    std::optional<std::int64_t> tid;
    std::string name;
    std::int64_t bytes = 0;  // not yet reported
    bool ended = false;
};

inline void sort_by_bytes(std::vector<Allocator>& allocators) {
    std::stable_sort(allocators.begin(), allocators.end(),
                     [](const Allocator& a, const Allocator& b) { return a.bytes > b.bytes; });
}

/// Whether the totals that a plugin gets hold time from before it began to watch.
inline bool joined_late(const ProcessStart& start) {
    return start.joined_late() || start.time() > start.process().time();
}

class ThreadAllocations {
public:
    /// A plugin that is turned on in a running process counts from its first listing.
    void start(const ProcessStart& start) { awaits_baseline_ = joined_late(start); }
    void start(bool late) { awaits_baseline_ = late; }
    bool awaits_baseline() const { return awaits_baseline_; }

    void add(const Threads& event) {
        const bool is_baseline = std::exchange(awaits_baseline_, false);
        ++listings_;
        for (const Thread& thread : event.threads()) {
            Entry& entry = live_[thread.id()];
            const std::int64_t total = std::max(entry.total, thread.allocated_bytes().value_or(0));
            if (is_baseline) entry.total = total;
            entry.allocator.id = thread.id();
            entry.allocator.bytes += total - std::exchange(entry.total, total);
            entry.allocator.ended = thread.ended();
            if (thread.tid()) entry.allocator.tid = thread.tid();
            if (!thread.name().empty()) entry.allocator.name = thread.name();
            entry.listed = listings_;
        }
        for (auto each = live_.begin(); each != live_.end();) {
            Allocator& allocator = each->second.allocator;
            allocator.ended = allocator.ended || listings_ - each->second.listed > most_missed_listings;
            const bool ended = allocator.ended;
            if (ended && allocator.bytes > 0) ended_.push_back(std::move(allocator));
            each = ended ? live_.erase(each) : std::next(each);
        }
    }

    /// Every thread that allocated since the last call, most first.
    std::vector<Allocator> take() {
        std::vector<Allocator> all = std::exchange(ended_, {});
        for (auto& [id, entry] : live_) {
            if (entry.allocator.bytes > 0) all.push_back(entry.allocator);
            entry.allocator.bytes = 0;
        }
        sort_by_bytes(all);
        return all;
    }

    /// Once too many ended threads await a report, hands over all but the `keep` that allocated most.
    std::vector<Allocator> take_overflow(std::size_t keep) {
        if (ended_.size() <= keep + most_ended) return {};
        sort_by_bytes(ended_);
        std::vector<Allocator> overflow(ended_.begin() + static_cast<std::ptrdiff_t>(keep), ended_.end());
        ended_.resize(keep);
        return overflow;
    }

private:
    /// A thread that is missing from this many listings in a row has ended, and its last listing was lost.
    static constexpr std::int64_t most_missed_listings = 64;
    static constexpr std::size_t most_ended = 4096;

    struct Entry {
        Allocator allocator;
        std::int64_t total = 0;
        std::int64_t listed = 0;
    };

    std::map<std::int64_t, Entry> live_;
    std::vector<Allocator> ended_;
    std::int64_t listings_ = 0;
    bool awaits_baseline_ = false;
};

}  // namespace analysis
