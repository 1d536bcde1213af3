// Where the JVM keeps what its own tracers print. OpenJ9 describes its structures for debuggers, in the file j9ddr.dat.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace gctap::openj9 {

// N(our name, structure, member)
#define GCTAP_J9_NAMES(N)                                                             \
    N(thread_vm, "J9VMThread", "javaVM")                                              \
    N(thread_next, "J9VMThread", "linkNext")                                          \
    N(thread_omr, "J9VMThread", "omrVMThread")                                        \
    N(thread_os, "J9VMThread", "osThread")                                            \
    N(thread_environment, "J9VMThread", "gcExtensions")                               \
    N(os_tid, "J9Thread", "tid")                                                      \
    N(os_nodes, "J9Thread", "numaAffinity")                                           \
    N(vm_first_thread, "J9JavaVM", "mainThread")                                      \
    N(vm_collector, "J9JavaVM", "gcExtensions")                                       \
    N(vm_omr, "J9JavaVM", "omrVM")                                                    \
    N(omr_stop, "OMR_VM", "exclusiveVMAccessStats")                                   \
    N(stop_time, "OMR_ExclusiveVMAccessStats", "startTime")                           \
    N(environment_omr, "MM_EnvironmentBase", "_omrVMThread")                          \
    N(environment_type, "MM_EnvironmentBase", "_threadType")                          \
    N(environment_worker, "MM_EnvironmentBase", "_workerID")                          \
    N(environment_context, "MM_EnvironmentBase", "_allocationContext")                \
    N(environment_cards, "MM_EnvironmentBase", "_cardCleaningStats")                  \
    N(environment_allocator, "MM_EnvironmentBase", "_objectAllocationInterface")      \
    N(cards_count, "MM_CardCleaningStats", "_cardsCleaned")                           \
    N(cards_time, "MM_CardCleaningStats", "_cardCleaningTime")                        \
    N(allocator_owner, "MM_ObjectAllocationInterface", "_owningEnv")                  \
    N(allocator_stats, "MM_ObjectAllocationInterface", "_stats")                      \
    N(bytes_earlier, "MM_AllocationStats", "_allocationBytesCumulative")              \
    N(bytes_buffers, "MM_AllocationStats", "_tlhAllocatedFresh")                      \
    N(bytes_discarded, "MM_AllocationStats", "_tlhDiscardedBytes")                    \
    N(bytes_outside, "MM_AllocationStats", "_allocationBytes")                        \
    N(bytes_leaves, "MM_AllocationStats", "_arrayletLeafAllocationBytes")             \
    N(collector_most_bytes, "MM_GCExtensionsBase", "memoryMax")                       \
    N(collector_regions, "MM_GCExtensionsBase", "heapRegionManager")                  \
    N(collector_contexts, "MM_GCExtensionsBase", "globalAllocationManager")           \
    N(collector_numa, "MM_GCExtensionsBase", "_numaManager")                          \
    N(collector_log, "MM_GCExtensionsBase", "verboseGCManager")                       \
    N(log_is_on, "MM_VerboseManagerBase", "_hooksAttached")                           \
    N(numa_is_real, "MM_NUMAManager", "_physicalNumaEnabled")                         \
    N(numa_highest, "MM_NUMAManager", "_maximumNodeNumber")                           \
    N(numa_leaders, "MM_NUMAManager", "_affinityLeaders")                             \
    N(numa_leader_count, "MM_NUMAManager", "_affinityLeaderCount")                    \
    N(leader_size, "J9MemoryNodeDetail", "")                                          \
    N(leader_node, "J9MemoryNodeDetail", "j9NodeNumber")                              \
    N(table, "MM_HeapRegionManager", "_regionTable")                                  \
    N(table_count, "MM_HeapRegionManager", "_tableRegionCount")                       \
    N(table_stride, "MM_HeapRegionManager", "_tableDescriptorSize")                   \
    N(table_region_bytes, "MM_HeapRegionManager", "_regionSize")                      \
    N(table_low, "MM_HeapRegionManager", "_lowTableEdge")                             \
    N(table_others, "MM_HeapRegionManager", "_auxRegionDescriptorList")               \
    N(region_low, "MM_HeapRegionDescriptor", "_lowAddress")                           \
    N(region_high, "MM_HeapRegionDescriptor", "_highAddress")                         \
    N(region_next, "MM_HeapRegionDescriptor", "_nextRegion")                          \
    N(region_span, "MM_HeapRegionDescriptor", "_regionsInSpan")                       \
    N(region_exists, "MM_HeapRegionDescriptor", "_isAllocated")                       \
    N(region_space, "MM_HeapRegionDescriptor", "_memorySubSpace")                     \
    N(region_type, "MM_HeapRegionDescriptor", "_regionType")                          \
    N(region_node, "MM_HeapRegionDescriptor", "_numaNode")                            \
    N(region_allocation, "MM_HeapRegionDescriptorVLHGC", "_allocateData")             \
    N(allocation_owner, "MM_HeapRegionDataForAllocate", "_owningContext")             \
    N(allocation_victim, "MM_HeapRegionDataForAllocate", "_originalOwningContext")    \
    N(space_type, "MM_MemorySubSpace", "_memoryType")                                 \
    N(contexts, "MM_GlobalAllocationManager", "_managedAllocationContexts")           \
    N(contexts_count, "MM_GlobalAllocationManager", "_managedAllocationContextCount") \
    N(context_number, "MM_AllocationContextTarok", "_allocationContextNumber")        \
    N(context_node, "MM_AllocationContextBalanced", "_numaNode")                      \
    N(context_free, "MM_AllocationContextBalanced", "_freeRegions")                   \
    N(list_size, "MM_RegionListTarok", "_listSize")                                   \
    N(collector_arrays, "MM_GCExtensionsBase", "largeObjectVirtualMemory")            \
    N(range_from, "MM_VirtualMemory", "_heapBase")                                    \
    N(range_to, "MM_VirtualMemory", "_heapTop")                                       \
    N(is_mutator, "ThreadType", "MUTATOR_THREAD")                                     \
    N(is_worker, "ThreadType", "GC_WORKER_THREAD")                                    \
    N(is_main, "ThreadType", "GC_MAIN_THREAD")                                        \
    N(is_reserved, "MM_HeapRegionDescriptor__RegionType", "RESERVED")                 \
    N(is_free, "MM_HeapRegionDescriptor__RegionType", "FREE")                         \
    N(is_small, "MM_HeapRegionDescriptor__RegionType", "SEGREGATED_SMALL")            \
    N(is_large, "MM_HeapRegionDescriptor__RegionType", "SEGREGATED_LARGE")            \
    N(is_leaf, "MM_HeapRegionDescriptor__RegionType", "ARRAYLET_LEAF")                \
    N(is_ordered, "MM_HeapRegionDescriptor__RegionType", "ADDRESS_ORDERED")           \
    N(is_idle, "MM_HeapRegionDescriptor__RegionType", "ADDRESS_ORDERED_IDLE")         \
    N(is_marked, "MM_HeapRegionDescriptor__RegionType", "ADDRESS_ORDERED_MARKED")

#define GCTAP_J9_NAME(name, structure, member) name,
enum class Name : std::uint8_t { GCTAP_J9_NAMES(GCTAP_J9_NAME) count };
#undef GCTAP_J9_NAME

class Layout {
public:
    /// Takes what it needs from the file's bytes, which may be anything. Returns whether they have the known form.
    bool read(std::string_view description);

    /// A field's offset, a constant's value, or a structure's size; 0 if the description lacks it.
    std::uint32_t operator[](Name name) const { return values_[static_cast<int>(name)]; }

    bool has(std::initializer_list<Name> names) const {
        return std::ranges::all_of(names, [this](Name name) { return found_[static_cast<int>(name)]; });
    }

private:
    void note(std::string_view structure, std::string_view member, std::uint32_t value);

    std::uint32_t values_[static_cast<int>(Name::count)]{};
    bool found_[static_cast<int>(Name::count)]{};
};

}  // namespace gctap::openj9
