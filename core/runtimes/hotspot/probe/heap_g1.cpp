#include <algorithm>

#include "heap.h"

namespace gctap::hotspot {
namespace {

/// The tag that each region had when the evacuation began. G1 has 2,048 regions unless its heap is over 64 GB.
constinit std::uint8_t tags_before[1 << 16] = {};

class G1Heap final : public Heap, public LargeObjects {
public:
    G1Heap(const VmStructs& vm, Address heap, int jdk) {
        RequiredFields required(vm);
        const Field monitoring = required.field({"G1CollectedHeap::_monitoring_support", "G1CollectedHeap::_g1mm"});
        const Field humongous = required.field({"G1CollectedHeap::_humongous_set"});
        // JDK 8 counts one region for each humongous object, however large, and their bytes apart.
        const Field count_in_8 = vm.field({"HeapRegionSetBase::_count"});
        counts_bytes_ = static_cast<bool>(count_in_8);
        const Field length = count_in_8
                                 ? Field{count_in_8.offset + required.field({"HeapRegionSetCount::_capacity"}).offset}
                                 : required.field({"G1HeapRegionSetBase::_num_regions", "G1HeapRegionSetBase::_length",
                                                   "HeapRegionSetBase::_length"});
        const Field grain = required.field({"G1HeapRegion::GrainBytes", "HeapRegion::GrainBytes"});
        used_[eden_space] =
            required.field({"G1MonitoringSupport::_eden_space_used", "G1MonitoringSupport::_eden_used"});
        used_[survivor_space] =
            required.field({"G1MonitoringSupport::_survivor_space_used", "G1MonitoringSupport::_survivor_used"});
        used_[old_space] = required.field({"G1MonitoringSupport::_old_gen_used", "G1MonitoringSupport::_old_used"});
        committed_[eden_space] =
            required.field({"G1MonitoringSupport::_eden_space_committed", "G1MonitoringSupport::_eden_committed"});
        committed_[survivor_space] = required.field(
            {"G1MonitoringSupport::_survivor_space_committed", "G1MonitoringSupport::_survivor_committed"});
        committed_[old_space] =
            required.field({"G1MonitoringSupport::_old_gen_committed", "G1MonitoringSupport::_old_committed"});
        has_spaces = required.all_found();
        if (!has_spaces) return;
        monitoring_ = monitoring.pointer(heap);
        humongous_count_ = length.in(humongous.in(heap));
        grain_ = grain.size();

        const Field manager = required.field({"G1CollectedHeap::_hrm"});
        const Field table = required.field({"G1HeapRegionManager::_regions", "HeapRegionManager::_regions"});
        const Field base = required.field({"G1HeapRegionTable::_base"});
        const Field count = required.field({"G1HeapRegionTable::_length"});
        const Field bias = required.field({"G1HeapRegionTable::_bias"});
        bottom_ = required.field({"G1HeapRegion::_bottom", "HeapRegion::_bottom", "Space::_bottom"});
        top_ = required.field(
            {"G1HeapRegion::_top", "HeapRegion::_top", "G1ContiguousSpace::_top", "G1OffsetTableContigSpace::_top"});
        if (!required.all_found()) return;
        const Address regions = table.in(manager.in(heap));
        table_ = reinterpret_cast<const Address*>(base.pointer(regions));
        count_ = count.size(regions);
        base_ = bias.size(regions) * grain_;
        has_regions = jdk == 8 ? find_tags_of_8(vm) : find_tags(vm);
    }

    void spaces(SpaceFacts (&out)[space_count]) const override {
        for (const SpaceIndex space : {eden_space, survivor_space, old_space}) {
            out[space] = {used_[space].size(monitoring_), committed_[space].size(monitoring_)};
        }
        // G1 counts humongous regions as old.
        SpaceFacts& old = out[old_space];
        const std::int64_t humongous = large_object_bytes();
        out[humongous_space] = {std::min(humongous, old.used), std::min(humongous, old.committed)};
        old = {old.used - out[humongous_space].used, old.committed - out[humongous_space].committed};
    }

    void regions(RegionList& out) const override {
        out.header.base = base_;
        out.header.granule_bytes = grain_;
        // A region that has been uncommitted stays in the table, and looks free. G1 gives up the highest first.
        std::int64_t free_committed = 0;
        for (const Field& space : committed_) free_committed += space.size(monitoring_);
        free_committed /= grain_;
        for (std::int64_t index = 0; index < count_; ++index) {
            if (table_[index] != nullptr && tag_.word(table_[index]) != free_) --free_committed;
        }
        for (std::int64_t index = 0; index < count_; ++index) {
            const Address region = table_[index];
            if (region != nullptr && tag_.word(region) != free_) {
                // In JDK 8 the top of a humongous object's first region is the end of the object.
                const std::int64_t used = top_.pointer(region) - bottom_.pointer(region);
                out.add(kind_of(tag_.word(region)), 1, std::min(used, grain_));
            } else {
                out.add(region != nullptr && free_committed-- > 0 ? RegionKind::free : RegionKind::uncommitted, 1);
            }
        }
    }

    const LargeObjects* large_objects() const override { return this; }

    bool starts_large_object(Address object) const override {
        const std::int64_t offset = reinterpret_cast<std::intptr_t>(object) - base_;
        return has_regions && offset >= 0 && offset % grain_ == 0 && offset / grain_ < count_ &&
               tag_at(offset / grain_) == starts_;
    }

    std::int64_t large_object_bytes() const override {
        if (!has_spaces) return unread;
        return counts_bytes_ ? peek<std::int64_t>(humongous_count_) : peek<std::uint32_t>(humongous_count_) * grain_;
    }

    void note_regions() const override {
        for (std::int64_t index = 0; index < compared(); ++index) tags_before[index] = tag_at(index);
    }

    // Only a mixed pause frees old regions, and only a failure turns young ones into old ones where they lie.
    void compare_regions(PauseFacts& out) const override {
        for (std::int64_t index = 0; index < compared(); ++index) {
            const RegionKind before = tags_before[index] != free_ ? kind_of(tags_before[index]) : RegionKind::free;
            if (before != RegionKind::old && before != RegionKind::eden && before != RegionKind::survivor) continue;
            const bool is_old = tag_at(index) != free_ && kind_of(tag_at(index)) == RegionKind::old;
            if (before == RegionKind::old && !is_old) out.kind = PauseKind::mixed;
            if (before != RegionKind::old && is_old) out.evacuation_failed = 1;
        }
    }

private:
    bool find_tags(const VmStructs& vm) {
        RequiredFields required(vm);
        tag_.offset = required.field({"G1HeapRegion::_type", "HeapRegion::_type"}).offset +
                      required.field({"G1HeapRegionType::_tag", "HeapRegionType::_tag"}).offset;
        free_ = required.constant({"G1HeapRegionType::FreeTag", "HeapRegionType::FreeTag"});
        eden_ = required.constant({"G1HeapRegionType::EdenTag", "HeapRegionType::EdenTag"});
        survivor_ = required.constant({"G1HeapRegionType::SurvTag", "HeapRegionType::SurvTag"});
        starts_ = required.constant({"G1HeapRegionType::StartsHumongousTag", "HeapRegionType::StartsHumongousTag"});
        continues_ =
            required.constant({"G1HeapRegionType::ContinuesHumongousTag", "HeapRegionType::ContinuesHumongousTag"});
        archive_mask_ = std::max<std::int64_t>(0, vm.constant({"HeapRegionType::ArchiveMask"}));
        return required.all_found();
    }

    // JDK 8 does not describe a region's type. From update 40 on it lies just after the region's index, which is found
    // by its value.
    bool find_tags_of_8(const VmStructs& vm) {
        constexpr std::int64_t index_in_region = 8;
        constexpr std::int64_t tag_in_region = 16;
        const std::int64_t base_bytes = vm.size_of("G1OffsetTableContigSpace");
        if (base_bytes < 0 || base_bytes + tag_in_region >= vm.size_of("HeapRegion")) return false;
        tag_.offset = base_bytes + tag_in_region;
        eden_ = 2;
        survivor_ = 3;
        starts_ = 4;
        continues_ = 5;
        constexpr std::int64_t old = 8;
        for (std::int64_t index = 0; index < count_; ++index) {
            if (table_[index] == nullptr) continue;
            const std::int64_t tag = tag_at(index);
            if (Field{base_bytes + index_in_region}.word(table_[index]) != index) return false;
            if (tag != free_ && tag != old && (tag < eden_ || tag > continues_)) return false;
        }
        return true;
    }

    std::int64_t compared() const { return has_regions ? std::min<std::int64_t>(count_, std::size(tags_before)) : 0; }
    std::int64_t tag_at(std::int64_t index) const {
        return table_[index] != nullptr ? tag_.word(table_[index]) : free_;
    }

    RegionKind kind_of(std::int64_t tag) const {
        if (tag == eden_) return RegionKind::eden;
        if (tag == survivor_) return RegionKind::survivor;
        if (tag == starts_) return RegionKind::humongous_start;
        if (tag == continues_) return RegionKind::humongous_rest;
        return (tag & archive_mask_) != 0 ? RegionKind::archive : RegionKind::old;
    }

    Address monitoring_ = nullptr;
    Address humongous_count_ = nullptr;
    bool counts_bytes_ = false;
    Field used_[3], committed_[3], bottom_, top_, tag_;
    const Address* table_ = nullptr;
    std::int64_t count_ = 0, grain_ = 0, base_ = 0;
    std::int64_t free_ = 0, eden_ = 0, survivor_ = 0, starts_ = 0, continues_ = 0, archive_mask_ = 0;
};

}  // namespace

const Heap& g1_heap(const VmStructs& vm, Address heap, int jdk) {
    static const G1Heap g1(vm, heap, jdk);
    return g1;
}

}  // namespace gctap::hotspot
