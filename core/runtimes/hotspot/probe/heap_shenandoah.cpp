#include "heap.h"

namespace gctap::hotspot {
namespace {

constexpr struct {
    const char* name;
    RegionKind kind;
} shenandoah_states[] = {
    {"ShenandoahHeapRegion::_empty_uncommitted", RegionKind::uncommitted},
    {"ShenandoahHeapRegion::_empty_committed", RegionKind::free},
    {"ShenandoahHeapRegion::_humongous_start", RegionKind::humongous_start},
    {"ShenandoahHeapRegion::_pinned_humongous_start", RegionKind::humongous_start},
    {"ShenandoahHeapRegion::_humongous_cont", RegionKind::humongous_rest},
    {"ShenandoahHeapRegion::_cset", RegionKind::collection_set},
    {"ShenandoahHeapRegion::_pinned_cset", RegionKind::collection_set},
    {"ShenandoahHeapRegion::_pinned", RegionKind::pinned},
    {"ShenandoahHeapRegion::_trash", RegionKind::trash},
};

class ShenandoahHeap final : public Heap {
public:
    ShenandoahHeap(const VmStructs& vm, Address heap) : heap_(heap) {
        RequiredFields sizes(vm);
        committed_ = sizes.field({"ShenandoahHeap::_committed"});
        // The count has moved from the heap to its global generation, and in JDK 26 to its free set.
        const Field in_free_set = vm.field({"ShenandoahFreeSet::_total_global_used"});
        const Field owner =
            in_free_set ? sizes.field({"ShenandoahHeap::_free_set"}) : vm.field({"ShenandoahHeap::_global_generation"});
        const Field used =
            in_free_set ? in_free_set : sizes.field({owner ? "ShenandoahGeneration::_used" : "ShenandoahHeap::_used"});
        has_spaces = sizes.all_found();
        if (has_spaces) used_ = used.in(owner ? owner.pointer(heap) : heap);

        RequiredFields required(vm);
        table_ = required.field({"ShenandoahHeap::_regions"});
        count_ = required.field({"ShenandoahHeap::_num_regions"});
        size_ = required.field({"ShenandoahHeapRegion::RegionSizeBytes"});
        state_ = required.field({"ShenandoahHeapRegion::_state"});
        bottom_ = required.field({"ShenandoahHeapRegion::_bottom"});
        top_ = required.field({"ShenandoahHeapRegion::_top"});
        for (RegionKind& kind : kinds_) kind = RegionKind::regular;
        for (const auto& [name, kind] : shenandoah_states) kinds_[required.constant({name}) & state_mask] = kind;
        has_regions = required.all_found();
    }

    void spaces(SpaceFacts (&out)[space_count]) const override {
        out[whole_heap] = {static_cast<std::int64_t>(peek<std::size_t>(used_)), committed_.size(heap_)};
    }

    void regions(RegionList& out) const override {
        const auto* table = reinterpret_cast<const Address*>(table_.pointer(heap_));
        out.header.base = reinterpret_cast<std::uintptr_t>(bottom_.pointer(table[0]));
        out.header.granule_bytes = size_.size();
        for (std::int64_t index = 0, count = count_.size(heap_); index < count; ++index) {
            const Address region = table[index];
            out.add(kinds_[state_.word(region) & state_mask], 1, top_.pointer(region) - bottom_.pointer(region));
        }
    }

private:
    static constexpr std::uint32_t state_mask = 31;

    Address heap_;
    Address used_ = nullptr;
    Field committed_, table_, count_, size_, state_, bottom_, top_;
    RegionKind kinds_[state_mask + 1]{};
};

}  // namespace

const Heap& shenandoah_heap(const VmStructs& vm, Address heap) {
    static const ShenandoahHeap shenandoah(vm, heap);
    return shenandoah;
}

}  // namespace gctap::hotspot
