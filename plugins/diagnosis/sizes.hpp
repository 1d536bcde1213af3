// What fits in a process's memory, and what a change of size costs.
#pragma once

#include "case.hpp"

namespace diagnosis {

/// What the process needs beside its heap and the collector's tables: as measured, or else what its runtime has told.
std::int64_t memory_outside_heap(const Case& c);

/// The largest heap that fits beside that, with a tenth of the process's memory to spare. Absent if that memory is
/// unknown.
std::optional<std::int64_t> largest_heap(const Case& c);

/// The memory limit that leaves a tenth to spare above this `use`, in round megabytes.
std::int64_t limit_for(std::int64_t use);

/// The same for a full heap of this size, with all that the process needs beside it.
std::int64_t limit_for_heap(const Case& c, std::int64_t size);

/// As much of a `wanted` heap as fits, and leaves a quarter of the memory; at most twice what it has `now` if that
/// memory is unknown. Absent if that is not clearly more than it has `now`.
std::optional<std::int64_t> affordable(const Case& c, std::int64_t wanted, std::int64_t now);

/// The bytes that are alive at one time, of the objects that come and go.
std::int64_t bytes_in_flight(const Case& c);

/// The longest pause if young collections came `factor` times less often. More of what stays is then copied at once.
Ns longest_pause_with_larger_young(const Case& c, double factor);

/// Of letting the heap fill up to `size`, which may be the size that it has.
Price price_of_heap(const Case& c, std::int64_t size);

}  // namespace diagnosis
