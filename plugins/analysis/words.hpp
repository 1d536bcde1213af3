// The pieces of which a report's words are made. The terminal lays them out in lines, and the page in elements, so
// neither words a fact of its own.
#pragma once

#include <gctap/json.hpp>

namespace analysis {

using namespace gctap;

struct Fact {
    std::string label;
    std::string text;
};

using Facts = std::vector<Fact>;

/// A table's row.
using Cells = std::vector<std::string>;

inline std::vector<Json> facts_json(const Facts& facts) {
    std::vector<Json> list;
    list.reserve(facts.size());
    for (const Fact& fact : facts) list.push_back(Json().add("label", fact.label).add("text", fact.text));
    return list;
}

inline std::vector<Json> rows_json(const std::vector<Cells>& rows) {
    std::vector<Json> list;
    list.reserve(rows.size());
    for (const Cells& cells : rows) list.push_back(Json().add_texts("cells", cells));
    return list;
}

}  // namespace analysis
