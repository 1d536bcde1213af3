#pragma once

#include <sched.h>

#include <algorithm>
#include <future>
#include <vector>

namespace gctap::heap {

/// How many threads should share a piece of work. More than a few would only wait for memory.
inline unsigned worker_count() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? std::clamp(CPU_COUNT(&allowed), 1, 8) : 1;
}

/// Runs on another thread, or else when the result is asked for.
auto in_background(auto work) { return std::async(std::launch::async | std::launch::deferred, std::move(work)); }

/// Runs `work` on this many threads, and throws what any of them threw.
void in_parallel(unsigned threads, const auto& work) {
    std::vector<std::future<void>> others;
    for (unsigned count = 1; count < threads; ++count) others.push_back(in_background([&] { work(); }));
    work();
    for (auto& other : others) other.get();
}

}  // namespace gctap::heap
