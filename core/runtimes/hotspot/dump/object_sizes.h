// An hprof file writes each reference at full width, and no header or padding. But its identifiers are addresses, so
// the distances between neighbours show which of HotSpot's layouts the heap had.
#pragma once

#include "runtimes/hotspot/dump/objects.h"

namespace gctap::hotspot::hprof {

struct Layout {
    unsigned header;
    unsigned reference;
    unsigned array_header;
    bool fills_holes;  ///< from JDK 15, a field can go in a hole between those of a superclass
    unsigned alignment = 8;
};

class ObjectSizes {
public:
    ObjectSizes(const Survey& survey, const JavaClasses& classes, const heap::Graph& graph, const Gaps& gaps);

    /// Turns the lengths in the graph's shapes into sizes.
    void apply(heap::Graph& graph) const;
    /// Of the java.lang.Class that holds this class's static fields.
    std::uint64_t of_mirror(const JavaClass& its) const;

    /// Whether the addresses bear the layout out.
    bool is_proven() const { return proven_; }

private:
    std::uint64_t size_of(const heap::Shape& shape) const;

    const Survey& survey_;
    const JavaClasses& classes_;
    Layout layout_{};
    bool proven_ = false;
    std::vector<std::uint64_t> instance_bytes_;  ///< by class
};

}  // namespace gctap::hotspot::hprof
