// What the shipped plugins say of a process, read from their JSON.
#pragma once

#include <istream>
#include <optional>

#include "compare/tuning.h"

namespace gctap::compare {

/// Line numbers are not part of a site's name, as they move when the code is edited.
struct SiteName {
    std::string profile;
    std::string object_class;
    std::string function;
    std::string file;

    auto operator<=>(const SiteName&) const = default;
};

struct Site {
    double amount = 0;      ///< bytes, or collections
    std::int64_t line = 0;  ///< of the largest part; 0 if it is unknown
};

struct Finding {
    bool fatal = false;
    int rank = 0;
    Change remedy;
    bool unbounded = false;  ///< it grows as a leak does
};

/// A size of the heap, as the plugin `sizing` lists it.
struct HeapSize {
    std::int64_t bytes = 0;
    Change settings;
    std::optional<double> stopped_percent;  ///< as predicted
    std::optional<std::int64_t> memory_limit_bytes;
};

struct Sizing {
    std::vector<HeapSize> sizes;  ///< smallest first
    std::optional<std::int64_t> today_bytes;
    std::optional<std::int64_t> predicted_bytes;  ///< the middle of the range that may meet the goal
    std::string refusal;
};

/// One process, or several of one run.
struct Measurement {
    std::string title;  ///< empty for a log, which does not name its program
    std::string runtime;
    std::set<std::string> collectors;
    double duration_ms = 0;
    double began_ms = 0;                        ///< since 1970; 0 if it is unknown
    std::map<std::string_view, double> values;  ///< by the name of each figure that is known
    std::map<std::string, Finding> findings;
    std::map<SiteName, Site> sites;
    Sizing sizing;
    bool allocation_estimated = false;
    bool ran_out_of_memory = false;  ///< even if the program caught the error
    bool ending_known = false;
    std::string bad_ending;   ///< "exited with status 3"; empty if it succeeded, or if that is not known
    std::int64_t missed = 0;  ///< events or lines

    /// What it did in place of its work; empty if nothing is known to have gone wrong.
    std::string failure() const { return ran_out_of_memory ? "ran out of memory" : bad_ending; }

    /// Takes in another process of the same run.
    void add(const Measurement& other);
};

/// Reads the JSON Lines of summary, and of any of mmu, doctor, sites and sizing. Gives a measurement for each process.
std::vector<Measurement> read_measurements(std::istream& records);

}  // namespace gctap::compare
