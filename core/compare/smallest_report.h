// What `gctap tune --smallest` found, as text and as JSON.
#pragma once

#include "compare/measurement.h"
#include "compare/size_search.h"

namespace gctap::compare {

/// What one run cost, or the median of several.
struct RunCost {
    std::optional<double> stopped_percent;
    double longest_pause_ms = 0;
    double elapsed_ms = 0;
    double resident_bytes = 0;  ///< of the processes that ran at one time, each at its peak
};

struct SizedRun {
    HeapSize size;
    Fit fit = Fit::fails;
    std::string reason;  ///< why it missed the goal, or failed
    RunCost cost;
};

struct SmallestResult {
    std::string goal;  ///< "at most 5% stopped"
    std::optional<std::int64_t> today_bytes;
    std::optional<RunCost> as_it_is;  ///< absent if it fails
    std::vector<SizedRun> runs;
    std::size_t all_runs = 0;  ///< with those as it is

    struct Best {
        HeapSize size;
        std::optional<RunCost> cost;  ///< absent if it was interrupted before that size had run
        std::size_t runs = 0;
        bool is_confirmed = false;
        std::int64_t memory_limit_bytes = 0;
        std::int64_t passed_bytes = 0;
        std::optional<std::int64_t> failed_bytes;
    };

    std::optional<Best> best;
    bool was_interrupted = false;
    std::vector<std::string> notes;
};

/// "3.2% stopped, pauses of up to 12.0 ms, 4.10 s: meets the goal"
std::string outcome_text(const SizedRun& run);

std::string smallest_text(const SmallestResult& result);
std::string smallest_json(const SmallestResult& result);

}  // namespace gctap::compare
