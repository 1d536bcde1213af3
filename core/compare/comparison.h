// Two sides, program by program.
#pragma once

#include "compare/conclusion.h"
#include "compare/side.h"

namespace gctap::compare {

struct Pair {
    std::string title;
    Program before;
    Program after;
    Differences differences;
    Conclusion conclusion;
};

struct Comparison {
    std::string before;  ///< as the user gave it
    std::string after;
    std::vector<Pair> pairs;         ///< the longest-running first
    std::vector<std::string> notes;  ///< what to bear in mind, in sentences
    std::vector<std::string> gaps;   ///< the notes that say what could not be checked
};

/// Throws Error if no program is on both sides.
Comparison compare_sides(const std::string& before_name, Side before, const std::string& after_name, Side after);

/// "Shop: old (3 runs of 4.20 s, G1) against new (3 runs of 3.90 s, G1)"
std::string heading_of(const Pair& pair, const Comparison& comparison);

/// Throws if `file` holds anything but an earlier such page.
void require_page_replaceable(const std::string& file);

/// Writes the page of the plugin `report`, with both sides on it.
void write_page(const Comparison& comparison, Replayer& replayer, const std::string& file);

}  // namespace gctap::compare
