// `gctap top` is a module of its own, as ncurses takes longer to load than `gctap run` may.
#pragma once

#include <vector>

namespace gctap {

struct TopFlags {
    std::vector<int> pids;
    bool once = false;
    bool json = false;
};

/// The module's entry. Returns the exit status, or throws Error.
extern "C" __attribute__((visibility("default"))) int gctap_top(const TopFlags& flags);

}  // namespace gctap
