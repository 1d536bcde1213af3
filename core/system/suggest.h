#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

namespace gctap {

inline std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t at = 1; at < row.size(); ++at) {
            const std::size_t replace = diagonal + (letter == to[at - 1] ? 0 : 1);
            diagonal = std::exchange(row[at], std::min({replace, row[at] + 1, row[at - 1] + 1}));
        }
    }
    return row.back();
}

/// The end of an error about a wrong name: the nearest valid one, or all of them if none is near.
inline std::string suggest(std::string_view wrong, const std::vector<std::string>& valid) {
    if (valid.empty()) return "it has none";
    wrong = wrong.substr(0, 100);
    const auto nearest = std::min_element(valid.begin(), valid.end(), [&](const auto& a, const auto& b) {
        return edit_distance(wrong, a) < edit_distance(wrong, b);
    });
    if (edit_distance(wrong, *nearest) <= std::max<std::size_t>(2, wrong.size() / 3)) {
        return "did you mean \"" + *nearest + "\"?";
    }
    std::string all;
    for (const std::string& name : valid) all += (all.empty() ? "choose from " : ", ") + name;
    return all;
}

}  // namespace gctap
