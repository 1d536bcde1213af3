#pragma once

#include "samplers/areas.h"

namespace gctap {

/// What only a runtime knows of where its memory is. An adapter fills it in, for the account of resident memory.
struct MemoryLayout {
    struct Range : AddressRange {
        MemoryPart part;
    };
    struct Amount {
        MemoryPart part;
        std::int64_t bytes;
    };

    /// Whatever is resident here is of that part. They may come in any order.
    std::vector<Range> ranges;
    /// Up to this much of the mapped memory that nothing else explains, in this order.
    std::vector<Amount> mapped;
    /// Up to this much of what malloc has handed out.
    std::vector<Amount> from_malloc;

    /// These come filled in from the runtime's events. The heap's size stands in where no range is of the heap.
    std::optional<std::int64_t> heap_used_bytes;
    std::optional<std::int64_t> heap_committed_bytes;
};

}  // namespace gctap
