// Reads the heap's shape straight from the JVM's memory. Nothing here calls the JVM, so it is safe inside a pause.
#pragma once

#include "records.h"
#include "runtimes/shared/jvmti/large_objects.h"
#include "vm_structs.h"

namespace gctap::hotspot {

/// Collects the runs of one snapshot, in address order.
class RegionList {
public:
    static constexpr std::size_t capacity = 100'000;

    RegionsHeader header{};

    void clear() {
        header = {};
        count_ = 0;
    }

    void add(RegionKind kind, std::int64_t granules, std::int64_t used_bytes = 0) {
        if (granules <= 0 || count_ > capacity) return;
        const auto code = static_cast<std::uint8_t>(kind);
        if (count_ > 0 && kind <= RegionKind::free && runs_[count_ - 1].kind == code) {
            runs_[count_ - 1].granules += granules;
        } else if (++count_ <= capacity) {
            runs_[count_ - 1] = {static_cast<std::uint32_t>(used_bytes / 8), static_cast<std::uint32_t>(granules),
                                 code};
        }
    }

    bool whole() const { return count_ <= capacity; }
    const RegionRun* runs() const { return runs_; }
    std::size_t bytes() const { return count_ * sizeof(RegionRun); }

private:
    std::size_t count_ = 0;
    RegionRun runs_[capacity]{};
};

/// One collector's layout. Each fact is given up alone if this JVM does not name all that it needs.
class Heap {
public:
    virtual void spaces(SpaceFacts (&/*out*/)[space_count]) const {}
    virtual void regions(RegionList& /*out*/) const {}
    virtual std::int64_t dirty_cards() const { return unread; }

    /// These two are for the start and the finish of one of G1's evacuations, where no log says what it did.
    virtual void note_regions() const {}
    virtual void compare_regions(PauseFacts& /*out*/) const {}

    /// Null unless it follows its large objects by their regions.
    virtual const LargeObjects* large_objects() const { return nullptr; }

    bool has_spaces = false;
    bool has_regions = false;
    bool has_cards = false;

protected:
    ~Heap() = default;
};

// Each may be called once; what it returns lasts for ever. `heap` is the CollectedHeap.
const Heap& generational_heap(const VmStructs& vm, Address heap, bool cms);
const Heap& parallel_heap(const VmStructs& vm);
const Heap& g1_heap(const VmStructs& vm, Address heap, int jdk);
const Heap& shenandoah_heap(const VmStructs& vm, Address heap);
const Heap& z_heap(const VmStructs& vm, Address heap, bool generational);

}  // namespace gctap::hotspot
