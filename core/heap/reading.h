#pragma once

#include <span>

#include "heap/dump_file.h"
#include "heap/format.h"
#include "heap/graph.h"
#include "heap/progress.h"

namespace gctap::heap {

/// What a reader works with.
class Reading {
public:
    Reading(DumpFile& dump, Progress& shown, std::uint64_t free_bytes)
        : file(dump), progress(shown), free_bytes_(free_bytes) {}

    /// Throws Error if a heap with so much is past the limits, or its analysis would not fit in memory. Call it as soon
    /// as the counts are known, and now and then while they grow.
    void require_room(std::uint64_t objects, std::uint64_t references, std::uint64_t other_bytes = 0) const;

    DumpFile& file;
    Progress& progress;

private:
    std::uint64_t free_bytes_;
};

/// The memory that the analysis of such a heap takes.
std::uint64_t bytes_to_analyse(std::uint64_t objects, std::uint64_t references);

/// Null if the file has none of these formats.
const DumpFormat* format_of(DumpFile& file, std::span<const DumpFormat> formats);

/// Throws Error if the file is damaged, or holds no object.
Graph read_graph(Reading& reading, const DumpFormat& format);

}  // namespace gctap::heap
