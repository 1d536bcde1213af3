// A sizing as sentences and as records. The terminal and the page are both made of these.
#pragma once

#include "analysis/words.hpp"
#include "sizing.hpp"

namespace diagnosis {

struct SizingWords {
    SizingWords(const Sizing& sizing, double max_stopped);

    std::string evidence;  // what the run showed
    /// The headings, and for each size: its heap, stopped time, GC's CPU time and a remark. It is empty if no cost is
    /// known.
    std::vector<Cells> curve;
    /// The recommendation with its container limit, or the refusal, and what to bear in mind.
    std::vector<std::string> verdict;

    Json json() const;
};

/// As a shell takes them.
std::string settings_text(const Size& size);

Json size_json(Json record, const Size& size);
Json sizing_json(Json record, const Sizing& sizing, double max_stopped);

}  // namespace diagnosis
