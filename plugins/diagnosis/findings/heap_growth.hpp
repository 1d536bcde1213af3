// The pattern of heap-growth, which soft-references looks at too.
#pragma once

#include "case.hpp"

namespace diagnosis::heap_growth {

struct Rise : Growth {
    bool is_confirmed;  // by a global cycle
};

std::optional<Rise> rise_of(const Case& c);

}  // namespace diagnosis::heap_growth
