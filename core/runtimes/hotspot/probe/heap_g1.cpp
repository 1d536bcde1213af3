#include <algorithm>

#include "heap.h"

namespace gctap::hotspot {
namespace {

class G1Heap final : public Heap {
public:
    G1Heap(const VmStructs& vm, Address heap) {
        RequiredFields required(vm);
        const Field monitoring = required.field({"G1CollectedHeap::_monitoring_support", "G1CollectedHeap::_g1mm"});
        const Field humongous = required.field({"G1CollectedHeap::_humongous_set"});
        const Field length = required.field({"G1HeapRegionSetBase::_length", "HeapRegionSetBase::_length"});
        const Field grain = required.field({"G1HeapRegion::GrainBytes", "HeapRegion::GrainBytes"});
        used_[eden_space] = required.field({"G1MonitoringSupport::_eden_space_used"});
        used_[survivor_space] = required.field({"G1MonitoringSupport::_survivor_space_used"});
        used_[old_space] = required.field({"G1MonitoringSupport::_old_gen_used"});
        committed_[eden_space] = required.field({"G1MonitoringSupport::_eden_space_committed"});
        committed_[survivor_space] = required.field({"G1MonitoringSupport::_survivor_space_committed"});
        committed_[old_space] = required.field({"G1MonitoringSupport::_old_gen_committed"});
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
        bottom_ = required.field({"G1HeapRegion::_bottom", "HeapRegion::_bottom"});
        top_ = required.field({"G1HeapRegion::_top", "HeapRegion::_top"});
        tag_.offset = required.field({"G1HeapRegion::_type", "HeapRegion::_type"}).offset +
                      required.field({"G1HeapRegionType::_tag", "HeapRegionType::_tag"}).offset;
        free_ = required.constant({"G1HeapRegionType::FreeTag", "HeapRegionType::FreeTag"});
        eden_ = required.constant({"G1HeapRegionType::EdenTag", "HeapRegionType::EdenTag"});
        survivor_ = required.constant({"G1HeapRegionType::SurvTag", "HeapRegionType::SurvTag"});
        starts_ = required.constant({"G1HeapRegionType::StartsHumongousTag", "HeapRegionType::StartsHumongousTag"});
        continues_ =
            required.constant({"G1HeapRegionType::ContinuesHumongousTag", "HeapRegionType::ContinuesHumongousTag"});
        archive_mask_ = std::max<std::int64_t>(0, vm.constant({"HeapRegionType::ArchiveMask"}));
        has_regions = required.all_found();
        if (!has_regions) return;
        const Address regions = table.in(manager.in(heap));
        table_ = reinterpret_cast<const Address*>(base.pointer(regions));
        count_ = count.size(regions);
        base_ = bias.size(regions) * grain_;
    }

    void spaces(SpaceFacts (&out)[space_count]) const override {
        for (const SpaceIndex space : {eden_space, survivor_space, old_space}) {
            out[space] = {used_[space].size(monitoring_), committed_[space].size(monitoring_)};
        }
        // G1 counts humongous regions as old.
        SpaceFacts& old = out[old_space];
        const std::int64_t humongous = peek<std::uint32_t>(humongous_count_) * grain_;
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
                out.add(kind_of(tag_.word(region)), 1, top_.pointer(region) - bottom_.pointer(region));
            } else {
                out.add(region != nullptr && free_committed-- > 0 ? RegionKind::free : RegionKind::uncommitted, 1);
            }
        }
    }

private:
    RegionKind kind_of(std::int64_t tag) const {
        if (tag == eden_) return RegionKind::eden;
        if (tag == survivor_) return RegionKind::survivor;
        if (tag == starts_) return RegionKind::humongous_start;
        if (tag == continues_) return RegionKind::humongous_rest;
        return (tag & archive_mask_) != 0 ? RegionKind::archive : RegionKind::old;
    }

    Address monitoring_ = nullptr;
    Address humongous_count_ = nullptr;
    Field used_[3], committed_[3], bottom_, top_, tag_;
    const Address* table_ = nullptr;
    std::int64_t count_ = 0, grain_ = 0, base_ = 0;
    std::int64_t free_ = 0, eden_ = 0, survivor_ = 0, starts_ = 0, continues_ = 0, archive_mask_ = 0;
};

}  // namespace

const Heap& g1_heap(const VmStructs& vm, Address heap) {
    static const G1Heap g1(vm, heap);
    return g1;
}

}  // namespace gctap::hotspot
