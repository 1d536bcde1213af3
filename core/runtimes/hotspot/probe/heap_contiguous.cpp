// Serial, Parallel and CMS: eden, two survivor spaces and an old space, each one range of addresses.
#include <algorithm>

#include "heap.h"

namespace gctap::hotspot {
namespace {

/// The free chunks of CMS's old space, which has no top.
class FreeLists {
public:
    FreeLists() = default;
    FreeLists(const VmStructs& vm, RequiredFields& required)
        : tree_(required.field({"CompactibleFreeListSpace::_dictionary"})),
          tree_words_(required.field({"AFLBinaryTreeDictionary::_total_size"})),
          lists_(required.field({"CompactibleFreeListSpace::_indexedFreeList[0]"})),
          chunks_(required.field({"AdaptiveFreeList<FreeChunk>::_count"})) {
        // JDK 8 does not describe the size of a list, or the block from which the smallest objects are cut.
        constexpr std::int64_t list_bytes_in_8 = 160;
        constexpr std::int64_t block_words_before_tree_in_8 = 32;
        const Field block = vm.field({"CompactibleFreeListSpace::_smallLinearAllocBlock"});
        list_bytes_ = block ? required.note({vm.size_of("AdaptiveFreeList<FreeChunk>")}).offset : list_bytes_in_8;
        block_words_.offset = block ? block.offset + required.field({"LinearAllocBlock::_word_size"}).offset
                                    : tree_.offset - block_words_before_tree_in_8;
    }

    explicit operator bool() const { return static_cast<bool>(tree_); }

    std::int64_t bytes(Address space) const {
        // Each small size has a list, and the larger chunks are in a tree.
        constexpr std::int64_t small_sizes = 257;
        std::int64_t words = tree_words_.size(tree_.pointer(space)) + block_words_.size(space);
        for (std::int64_t size = 1; size < small_sizes; ++size)
            words += size * chunks_.size(lists_.in(space) + size * list_bytes_);
        return words * std::int64_t{sizeof(void*)};
    }

private:
    Field tree_, tree_words_, lists_, chunks_, block_words_;
    std::int64_t list_bytes_ = 0;
};

class ContiguousHeap final : public Heap {
public:
    struct Layout {
        Field young, old, eden, from, to, old_space, bottom, top, end;
        FreeLists free_lists;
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
        // In JDK 8 the barrier set is a part of the heap, and is itself the table.
        const Field table = vm.field({"CardTableBarrierSet::_card_table"});
        const Field barriers = cards.field({table ? "BarrierSet::_barrier_set" : "CollectedHeap::_barrier_set"});
        const Field map = cards.field({table ? "CardTable::_byte_map_base" : "CardTableModRefBS::byte_map_base"});
        const Address card_bytes = vm.flag("GCCardSizeInBytes");
        card_shift_ = card_bytes != nullptr
                          ? __builtin_ctz(peek<std::uint32_t>(card_bytes))
                          : cards.constant({"CardTable::card_shift", "CardTableModRefBS::card_shift"});
        // Before JDK 13 a clean card is called -1, which is also the answer for a constant that is not there.
        const bool signed_cards = vm.constant({"CardTable::last_card", "CardTableModRefBS::last_card"}) >= 0;
        const std::int64_t clean = vm.constant({"CardTable::clean_card", "CardTableModRefBS::clean_card"});
        has_cards = named && heap && (clean == 0xff || (clean == -1 && signed_cards)) && cards.all_found();
        if (!has_cards) return;
        const Address cards_owner = table ? table.pointer(barriers.pointer()) : barriers.pointer(heap.pointer());
        card_map_ = reinterpret_cast<std::uintptr_t>(map.pointer(cards_owner));
    }

    void spaces(SpaceFacts (&out)[space_count]) const override {
        const Range eden = young(at_.eden);
        const Range from = young(at_.from);
        const Range to = young(at_.to);
        out[eden_space] = {eden.top - eden.bottom, eden.end - eden.bottom};
        // The JVM counts one survivor space as capacity. The other holds objects only after a failed promotion.
        out[survivor_space] = {(from.top - from.bottom) + (to.top - to.bottom), from.end - from.bottom};
        out[old_space] = {old_used(), old().end - old().bottom};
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
        // Where CMS's free chunks lie is unknown, so each of its slices has the mean share of them.
        const Range& tenured = ranges[3];
        const double filled = static_cast<double>(old_used()) /
                              static_cast<double>(std::max<std::int64_t>(1, tenured.top - tenured.bottom));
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
                const std::int64_t below_top = std::max<std::int64_t>(0, overlap(range.top));
                used +=
                    &range == &tenured ? static_cast<std::int64_t>(filled * static_cast<double>(below_top)) : below_top;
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
    Address tenured_space() const { return at_.old_space.pointer(at_.old.pointer(owner_)); }
    Range old() const {
        const Address space = tenured_space();
        const Address end = at_.end.pointer(space);
        return at_.free_lists ? Range{at_.bottom.pointer(space), end, end} : range_of(space);
    }
    std::int64_t old_used() const {
        const std::int64_t free = at_.free_lists ? at_.free_lists.bytes(tenured_space()) : 0;
        return old().top - old().bottom - free;
    }

    Address owner_;
    Layout at_;
    Address base_ = nullptr;
    std::int64_t bytes_ = 0;
    std::uintptr_t card_map_ = 0;
    std::int64_t card_shift_ = 0;
};

}  // namespace

const Heap& generational_heap(const VmStructs& vm, Address heap, bool cms) {
    RequiredFields required(vm);
    // JDK 8 has an array of generations.
    const Field both = vm.field({"GenCollectedHeap::_gens"});
    const ContiguousHeap::Layout layout{
        both ? both : required.field({"SerialHeap::_young_gen", "GenCollectedHeap::_young_gen"}),
        both ? Field{both.offset + std::intptr_t{sizeof(Address)}}
             : required.field({"SerialHeap::_old_gen", "GenCollectedHeap::_old_gen"}),
        required.field({"DefNewGeneration::_eden_space"}),
        required.field({"DefNewGeneration::_from_space"}),
        required.field({"DefNewGeneration::_to_space"}),
        cms ? required.field({"ConcurrentMarkSweepGeneration::_cmsSpace"})
            : required.field({"TenuredGeneration::_the_space", "OneContigSpaceCardGeneration::_the_space"}),
        required.field({"ContiguousSpace::_bottom", "Space::_bottom"}),
        required.field({"ContiguousSpace::_top"}),
        required.field({"ContiguousSpace::_end", "Space::_end"}),
        cms ? FreeLists(vm, required) : FreeLists(),
    };
    static const ContiguousHeap generational(vm, heap, layout, required.all_found());
    return generational;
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
        required.field({"MutableSpace::_bottom", "ImmutableSpace::_bottom"}),
        required.field({"MutableSpace::_top"}),
        required.field({"MutableSpace::_end", "ImmutableSpace::_end"}),
        FreeLists(),
    };
    // The generations are static fields in some versions, and members of the heap in others.
    const Field heap = required.field({"Universe::_collectedHeap"});
    const bool members = required.all_found() && layout.young.offset < 4096;
    static const ContiguousHeap parallel(vm, members ? heap.pointer() : nullptr, layout, required.all_found());
    return parallel;
}

}  // namespace gctap::hotspot
