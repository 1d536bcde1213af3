// The pattern of allocation-hog, which premature-promotion looks at too.
#pragma once

#include "evidence.hpp"

namespace diagnosis::allocation_hog {

struct Hog {
    bool is_thread;
    std::int64_t bytes;
    double part;
    std::optional<Code> code;
};

std::optional<Hog> hog_of(const Evidence& evidence);

}  // namespace diagnosis::allocation_hog
