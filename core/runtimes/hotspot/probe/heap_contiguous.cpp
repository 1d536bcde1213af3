// Serial and Parallel: eden, two survivor spaces and an old space, each one range of addresses.
#include <algorithm>

#include "heap.h"

namespace gctap::hotspot {
namespace {

class ContiguousHeap final : public Heap {
public:
    struct Layout {
        Field young, old, eden, from, to, old_space, bottom, top, end;
    };

    ContiguousHeap(const VmStructs& vm, Address owner, const Layout& layout, bool named) : owner_(owner), at_(layout) {
        has_spaces = named;
        RequiredFields extent(vm);
        const Field heap = extent.field({"Universe::_collectedHeap"});
        const Field reserved = extent.field({"CollectedHeap::_reserved"});
        const Field start = extent.field({"MemRegion::_start"});
        const Field words = extent.field({"MemRegion::_word_size"});
        has_regions = named && extent.all_found();
        if (has_regions) {
            base_ = start.pointer(reserved.in(heap.pointer()));
            bytes_ = words.size(reserved.in(heap.pointer())) * std::int64_t{sizeof(void*)};
        }

        RequiredFields cards(vm);
        const Field barriers = cards.field({"BarrierSet::_barrier_set"});
        const Field table = cards.field({"CardTableBarrierSet::_card_table"});
        const Field map = cards.field({"CardTable::_byte_map_base"});
        const Address card_bytes = vm.flag("GCCardSizeInBytes");
        card_shift_ = card_bytes != nullptr ? __builtin_ctz(peek<std::uint32_t>(card_bytes))
                                            : cards.constant({"CardTable::card_shift"});
        has_cards = named && cards.constant({"CardTable::clean_card"}) == 0xff && cards.all_found();
        if (has_cards) card_map_ = reinterpret_cast<std::uintptr_t>(map.pointer(table.pointer(barriers.pointer())));
    }

    void spaces(SpaceFacts (&out)[space_count]) const override {
        const Range eden = young(at_.eden);
        const Range from = young(at_.from);
        const Range to = young(at_.to);
        out[eden_space] = {eden.top - eden.bottom, eden.end - eden.bottom};
        // The JVM counts one survivor space as capacity. The other holds objects only after a failed promotion.
        out[survivor_space] = {(from.top - from.bottom) + (to.top - to.bottom), from.end - from.bottom};
        out[old_space] = {old().top - old().bottom, old().end - old().bottom};
    }

    // Equal slices of the reserved addresses, each of the kind that fills most of it.
    void regions(RegionList& out) const override {
        constexpr std::int64_t most_slices = 1024;
        std::int64_t slice = 1 << 18;
        while (bytes_ / slice > most_slices) slice *= 2;
        out.header.base = reinterpret_cast<std::uintptr_t>(base_);
        out.header.granule_bytes = slice;
        const Range ranges[] = {young(at_.eden), young(at_.from), young(at_.to), old()};
        constexpr RegionKind kinds[] = {RegionKind::eden, RegionKind::survivor, RegionKind::survivor, RegionKind::old};
        for (Address from = base_; from < base_ + bytes_; from += slice) {
            RegionKind kind = RegionKind::uncommitted;
            std::int64_t used = 0;
            std::int64_t most = 0;
            for (std::size_t index = 0; index < 4; ++index) {
                const Range& range = ranges[index];
                const auto overlap = [&](Address to) {
                    return std::min(to, from + slice) - std::max(range.bottom, from);
                };
                if (kind == RegionKind::uncommitted && overlap(range.end) > 0) kind = RegionKind::free;
                if (overlap(range.top) > most) kind = kinds[index];
                most = std::max<std::int64_t>(most, overlap(range.top));
                used += std::max<std::int64_t>(0, overlap(range.top));
            }
            out.add(kind, 1, used);
        }
    }

    std::int64_t dirty_cards() const override {
        const Range range = old();
        if (range.top == range.bottom) return 0;
        const auto card_of = [&](Address at) {
            return reinterpret_cast<const unsigned char*>(card_map_ +
                                                          (reinterpret_cast<std::uintptr_t>(at) >> card_shift_));
        };
        const unsigned char* card = card_of(range.bottom);
        const unsigned char* last = card_of(range.top - 1) + 1;

        // Sixteen cards at a step. A lane counts up to 255 before it must be added in.
        using Lanes = unsigned char __attribute__((vector_size(16)));
        std::int64_t dirty = 0;
        while (last - card >= 16) {
            Lanes counts{};
            for (std::int64_t steps = std::min<std::int64_t>(255, (last - card) / 16); steps > 0; --steps, card += 16) {
                Lanes cards;
                std::memcpy(&cards, card, sizeof cards);
                counts -= reinterpret_cast<Lanes>(cards != 0xff);
            }
            for (int lane = 0; lane < 16; ++lane) dirty += counts[lane];
        }
        for (; card < last; ++card) dirty += *card != 0xff ? 1 : 0;
        return dirty;
    }

private:
    struct Range {
        Address bottom, top, end;
    };

    Range range_of(Address space) const {
        return {at_.bottom.pointer(space), at_.top.pointer(space), at_.end.pointer(space)};
    }
    Range young(Field space) const { return range_of(space.pointer(at_.young.pointer(owner_))); }
    Range old() const { return range_of(at_.old_space.pointer(at_.old.pointer(owner_))); }

    Address owner_;
    Layout at_;
    Address base_ = nullptr;
    std::int64_t bytes_ = 0;
    std::uintptr_t card_map_ = 0;
    std::int64_t card_shift_ = 0;
};

}  // namespace

const Heap& serial_heap(const VmStructs& vm, Address heap) {
    RequiredFields required(vm);
    const ContiguousHeap::Layout layout{
        required.field({"SerialHeap::_young_gen", "GenCollectedHeap::_young_gen"}),
        required.field({"SerialHeap::_old_gen", "GenCollectedHeap::_old_gen"}),
        required.field({"DefNewGeneration::_eden_space"}),
        required.field({"DefNewGeneration::_from_space"}),
        required.field({"DefNewGeneration::_to_space"}),
        required.field({"TenuredGeneration::_the_space"}),
        required.field({"ContiguousSpace::_bottom", "Space::_bottom"}),
        required.field({"ContiguousSpace::_top"}),
        required.field({"ContiguousSpace::_end", "Space::_end"}),
    };
    static const ContiguousHeap serial(vm, heap, layout, required.all_found());
    return serial;
}

const Heap& parallel_heap(const VmStructs& vm) {
    RequiredFields required(vm);
    const ContiguousHeap::Layout layout{
        required.field({"ParallelScavengeHeap::_young_gen"}),
        required.field({"ParallelScavengeHeap::_old_gen"}),
        required.field({"PSYoungGen::_eden_space"}),
        required.field({"PSYoungGen::_from_space"}),
        required.field({"PSYoungGen::_to_space"}),
        required.field({"PSOldGen::_object_space"}),
        required.field({"MutableSpace::_bottom"}),
        required.field({"MutableSpace::_top"}),
        required.field({"MutableSpace::_end"}),
    };
    // The generations are static fields in some versions, and members of the heap in others.
    const Field heap = required.field({"Universe::_collectedHeap"});
    const bool members = required.all_found() && layout.young.offset < 4096;
    static const ContiguousHeap parallel(vm, members ? heap.pointer() : nullptr, layout, required.all_found());
    return parallel;
}

}  // namespace gctap::hotspot
