// Which side of a comparison is better, by what, and at what price.
#pragma once

#include "compare/differences.h"

namespace gctap::compare {

struct Conclusion {
    std::string_view better = "neither";  ///< or "before", or "after"
    std::vector<std::string> sentences;   ///< the first says which
};

/// `is_whole` is false if the later runs failed or could not be checked.
Conclusion conclusion_of(const Differences& differences, bool is_whole);

}  // namespace gctap::compare
