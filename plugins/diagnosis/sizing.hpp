// How large a heap, and a container, a process needs.
#pragma once

#include "heap_model.hpp"

namespace diagnosis {

struct SizingRequest {
    double max_stopped = 0.05;  // a share of the time
    std::int64_t steps = 2;     // sizes to list for each doubling
    std::optional<std::int64_t> from;
    std::optional<std::int64_t> to;
};

struct Size {
    std::int64_t heap_bytes = 0;
    Remedy settings;
    std::optional<Prediction> cost;  // absent if the live data may not fit, or nothing can be predicted
    std::optional<std::int64_t> memory_limit_bytes;
    bool is_today = false;  // and its cost is measured
    bool is_recommended = false;
};

/// What the collections of one kind cost in the run.
struct CollectionCost {
    const char* kind;
    std::int64_t count;
    Ns mean_stopped;
};

struct Sizing {
    Ns duration{};
    std::string refusal;                           // why no size is recommended
    std::optional<std::int64_t> least_live_bytes;  // at its peak; only a full pause can show that
    std::optional<std::int64_t> most_live_bytes;
    std::int64_t confirmations = 0;  // global cycles that showed the live data
    std::optional<double> allocation_per_s;
    std::optional<double> promotion_per_s;
    std::vector<CollectionCost> collections;
    std::optional<std::int64_t> today_bytes;
    std::optional<std::int64_t> outside_heap_bytes;
    std::vector<Size> sizes;                         // smallest first
    std::optional<std::int64_t> in_vain_up_to;       // the largest size that was weighed, if none meets the goal
    std::optional<std::int64_t> hopeful_bytes;       // that would do if the live data is the least that it may be
    std::optional<std::int64_t> memory_limit_bytes;  // with the recommended size, or for a runtime that has none
    std::vector<std::string> notes;

    /// Null if there is a refusal.
    const Size* recommended() const;
};

/// `c` holds the findings of the whole run. If the program `has_finished`, its live data can grow no more.
Sizing size_heap(const Case& c, const SizingRequest& request, bool has_finished);

/// For a remedy: the smallest larger heap that takes most of the cost of collecting away.
std::int64_t roomier_heap(const Case& c);

}  // namespace diagnosis
