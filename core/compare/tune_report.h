// What `gctap tune` found, as text and as JSON.
#pragma once

#include <gctap/json.hpp>

#include "compare/trial.h"

namespace gctap::compare {

struct TuneResult {
    std::vector<Trial> trials;
    std::size_t baseline_runs = 0;
    std::vector<std::string> notes;  ///< what to bear in mind, in sentences
};

std::string change_text(const Change& change);
Json change_json(const char* type, const Change& change);

std::string tune_text(const TuneResult& result);
std::string tune_json(const TuneResult& result);

}  // namespace gctap::compare
