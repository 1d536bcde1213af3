#pragma once

#include "runtimes/hotspot/probe/records.h"
#include "samplers/memory_layout.h"

namespace gctap::hotspot {

/// Where a JVM keeps what, for the account of its resident memory.
class JvmMemory {
public:
    explicit JvmMemory(const VmFacts& vm) : vm_(vm) {}

    /// Takes the summary of Native Memory Tracking, in kilobytes.
    void read_tracking(std::string_view text);

    void describe(MemoryLayout& layout, std::span<const Area> areas) const;

private:
    VmFacts vm_;
    std::vector<MemoryLayout::Amount> from_malloc_;
    std::optional<std::int64_t> mapped_for_classes_;
    std::optional<std::int64_t> mapped_for_collector_;
};

}  // namespace gctap::hotspot
