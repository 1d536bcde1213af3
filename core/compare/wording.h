// Differences as text and as JSON.
#pragma once

#include <gctap/json.hpp>

#include "compare/differences.h"

namespace gctap::compare {

/// A value with the unit that the figure's name ends in.
std::string value_text(std::string_view figure, double value);

/// "1 run", "3 runs"
std::string counted(std::size_t count, std::string_view noun);

std::string joined(const std::vector<std::string>& parts, std::string_view between);

using Cells = std::vector<std::string>;

struct SiteRows {
    std::string title;
    std::vector<Cells> rows;  ///< before, after, and the place
};

/// What the terminal and the page both show of the differences.
struct DifferenceWords {
    explicit DifferenceWords(const Differences& differences);

    std::vector<Cells> figures;        ///< the label, before, after, the change, its interval, and the verdict
    std::vector<std::string> remarks;  ///< what was not compared, and the findings
    std::vector<SiteRows> sites;
};

/// The table of figures, then findings and sites, indented. `before` and `after` head its columns.
std::string differences_text(const Differences& differences, std::string_view before, std::string_view after);

Json difference_json(Json json, const Difference& difference);
Json finding_json(Json json, const FindingChange& finding);
Json site_json(Json json, const SiteChange& site);

}  // namespace gctap::compare
