// How one program's runs differ from its earlier runs.
#pragma once

#include "compare/figures.h"
#include "compare/measurement.h"

namespace gctap::compare {

/// One measurement of a program from each run.
using Runs = std::vector<Measurement>;

struct Difference : Judgement {
    const Figure* figure = nullptr;
    double before = 0;  ///< the mean of the runs
    double after = 0;
};

struct NotCompared {
    const Figure* figure = nullptr;
    std::string_view reason;
};

struct FindingChange {
    std::string name;
    bool fatal = false;         ///< in some run
    bool turned_fatal = false;  ///< it is fatal in a larger share of the runs after
    bool unbounded = false;     ///< in some run, it grows as a leak does
    std::size_t before = 0;     ///< the runs that have it
    std::size_t after = 0;
    std::string_view change;  ///< "went", "came", "stayed", or "unclear" if it is in only some runs of a side
};

struct SiteChange {
    SiteName name;
    std::int64_t line = 0;
    double before = 0;  ///< bytes for the profile "live", else bytes or collections a second
    double after = 0;
};

struct Differences {
    std::vector<Difference> figures;
    std::vector<NotCompared> not_compared;
    std::vector<FindingChange> findings;
    std::vector<SiteChange> sites;

    /// Null if the figure was not compared.
    const Difference* find(std::string_view figure) const;
    bool is(std::string_view figure, Verdict verdict) const;
    /// The names of the figures that are worse, and of the findings that turned fatal.
    std::vector<std::string> worse() const;
};

/// The chance that a comparison of unchanged runs calls any figure worse is at most this.
inline constexpr double total_risk = 0.04;

/// `risk` is this program's part of total_risk.
Differences find_differences(const Runs& before, const Runs& after, double risk);

/// Whether the figure is worse, or its cost has doubled though that is not proved.
bool is_price(const Difference& difference);

double mean_duration_ms(const Runs& runs);

}  // namespace gctap::compare
