#include <algorithm>

#include "heap.h"

namespace gctap::hotspot {
namespace {

constexpr int granule_shift = 21;

class ZHeap final : public Heap {
public:
    ZHeap(const VmStructs& vm, Address heap, bool generational) : generational_(generational) {
        // JDK 21 has both forms, and names the older one's types with an X.
        const bool x = !generational && vm.field({"XCollectedHeap::_heap"});
        RequiredFields required(vm);
        const auto field = [&](const char* z_name, const char* x_name) {
            return required.field({x ? x_name : z_name});
        };
        const Field z_heap = field("ZCollectedHeap::_heap", "XCollectedHeap::_heap");
        const Field allocator = field("ZHeap::_page_allocator", "XHeap::_page_allocator");
        const Field most = field("ZPageAllocator::_max_capacity", "XPageAllocator::_max_capacity");
        const Field partitions = vm.field({"ZPageAllocator::_partitions"});
        if (partitions) {
            capacity_ = required.field({"ZPartition::_capacity"});
            used_ = required.field({"ZPartition::_used"});
            const Field first = required.field({"ZPerNUMAZPartition::_addr"});
            const Field count = required.field({"ZNUMA::_count"});
            if (!required.all_found()) return;
            parts_ = first.pointer(partitions.in(allocator.in(z_heap.in(heap))));
            part_count_ = count.word();
        } else {
            capacity_ = field("ZPageAllocator::_capacity", "XPageAllocator::_capacity");
            used_ = field("ZPageAllocator::_used", "XPageAllocator::_used");
            if (!required.all_found()) return;
            parts_ = allocator.in(z_heap.in(heap));
        }
        max_bytes_ = most.size(allocator.in(z_heap.in(heap)));
        has_spaces = true;

        const Field table = field("ZHeap::_page_table", "XHeap::_page_table");
        const Field granule_map = field("ZPageTable::_map", "XPageTable::_map");
        const Field map = field("ZGranuleMapForPageTable::_map", "XGranuleMapForPageTable::_map");
        const Field globals = field("ZGlobalsForVMStructs::_instance_p", "XGlobalsForVMStructs::_instance_p");
        const Field offset_mask =
            field("ZGlobalsForVMStructs::_ZAddressOffsetMask", "XGlobalsForVMStructs::_XAddressOffsetMask");
        const Field good_mask =
            generational ? offset_mask
                         : field("ZGlobalsForVMStructs::_ZAddressGoodMask", "XGlobalsForVMStructs::_XAddressGoodMask");
        type_ = field("ZPage::_type", "XPage::_type");
        top_ = field("ZPage::_top", "XPage::_top");
        has_regions = required.all_found();
        if (!has_regions) return;
        pages_ = reinterpret_cast<const Address*>(map.pointer(granule_map.in(table.in(z_heap.in(heap)))));
        view_ = good_mask.pointer(globals.pointer());
        // ZGC reserves sixteen times the heap's size in addresses, so the rest of its table is empty.
        const auto addresses =
            static_cast<std::int64_t>(peek<std::uintptr_t>(offset_mask.pointer(globals.pointer())) + 1);
        granules_ = std::min(addresses, 16 * max_bytes_) >> granule_shift;
    }

    void spaces(SpaceFacts (&out)[space_count]) const override { out[whole_heap] = totals(); }

    void regions(RegionList& out) const override {
        // The generational heap lies just above its offsets. The older form maps it several times, and uses one view.
        out.header.base = peek<std::uintptr_t>(view_) + (generational_ ? 1 : 0);
        out.header.granule_bytes = 1 << granule_shift;
        const SpaceFacts heap = totals();
        std::int64_t found = 0;
        for (std::int64_t index = 0; index < granules_ && found < heap.used >> granule_shift;) {
            const std::int64_t first = index;
            const auto page = peek<Address>(reinterpret_cast<Address>(pages_ + index));
            while (index < granules_ && pages_[index] == page) ++index;
            if (index == first) continue;
            if (page == nullptr) {
                out.add(RegionKind::gap, index - first);
                continue;
            }
            constexpr RegionKind kinds[] = {RegionKind::small_page, RegionKind::medium_page, RegionKind::large_page};
            const std::int64_t used = top_.size(page) - (first << granule_shift);
            out.add(kinds[peek<std::uint8_t>(type_.in(page)) % 3], index - first,
                    std::clamp<std::int64_t>(used, 0, (index - first) << granule_shift));
            found += index - first;
        }
        const std::int64_t committed = std::max(found, heap.committed >> granule_shift);
        out.header.unmapped_free = committed - found;
        out.header.unmapped_uncommitted = std::max<std::int64_t>(0, (max_bytes_ >> granule_shift) - committed);
    }

private:
    SpaceFacts totals() const {
        constexpr std::int64_t part_stride = 4096;  // of every value that ZGC keeps for each NUMA node
        SpaceFacts sum{0, 0};
        for (std::int64_t part = 0; part < part_count_; ++part) {
            sum.used += used_.size(parts_ + part * part_stride);
            sum.committed += capacity_.size(parts_ + part * part_stride);
        }
        return sum;
    }

    bool generational_;
    Address parts_ = nullptr;
    std::int64_t part_count_ = 1;
    std::int64_t max_bytes_ = 0;
    std::int64_t granules_ = 0;
    const Address* pages_ = nullptr;
    Address view_ = nullptr;
    Field capacity_, used_, type_, top_;
};

}  // namespace

const Heap& z_heap(const VmStructs& vm, Address heap, bool generational) {
    static const ZHeap z(vm, heap, generational);
    return z;
}

}  // namespace gctap::hotspot
