// Checks the JVM's description of its structures against the running JVM.
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <bit>
#include <climits>
#include <cstdio>

#include "heap_words.h"
#include "memory.h"

namespace gctap::openj9 {
namespace {

constexpr const char* no_description = "this JVM has no usable j9ddr.dat, the file that describes its structures";
constexpr const char* unconfirmed = "this JVM's structures are not as gctap expects them from its j9ddr.dat";
constexpr const char* no_access = "the JVM may not read /proc/self/mem, so its structures cannot be read safely";

/// The file is copied, as a mapping of it would crash the JVM if an upgrade cut it short.
bool read_description(std::string_view folder, Layout& layout) {
    constexpr off_t most_bytes = 256 << 20;
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%.*s/j9ddr.dat", static_cast<int>(folder.size()), folder.data());
    const int file = ::open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return false;
    const off_t size = lseek(file, 0, SEEK_END);
    void* copy = size > 0 && size < most_bytes
                     ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)
                     : MAP_FAILED;
    const bool understood = copy != MAP_FAILED && pread(file, copy, size, 0) == size &&
                            layout.read({static_cast<const char*>(copy), static_cast<std::size_t>(size)});
    if (copy != MAP_FAILED) munmap(copy, size);
    close(file);
    return understood;
}

}  // namespace

void Structures::open(std::string_view folder, Address thread, std::int64_t heap_max_bytes, bool is_balanced) {
    const char* reason = !read_description(folder, layout_)           ? no_description
                         : !Memory(layout_, Memory::checked).usable() ? no_access
                                                                      : unconfirmed;
    why_not_ = {reason, reason, reason, reason, reason};
    if (reason == unconfirmed) confirm(thread, heap_max_bytes, is_balanced);
}

void Structures::share_heap_ranges(const Link::Use& link) const {
    if (*why_not_.regions != '\0' || link.source.ring == nullptr) return;
    std::uint64_t* words = link.source.ring->shared;
    words[heap_from] = table_count_ > 0 ? heap_start_ : lowest_region_;
    if (!is_balanced_ || !layout_.has({collector_arrays, range_from, range_to})) return;
    Memory memory(layout_, Memory::checked);
    const Address arrays = memory.field(collector_, collector_arrays);
    words[arrays_from] = memory.field(arrays, range_from);
    words[arrays_to] = memory.field(arrays, range_to);
}

void Structures::confirm(Address thread, std::int64_t heap_max_bytes, bool is_balanced) {
    is_balanced_ = is_balanced;
    Memory memory(layout_, Memory::checked);
    const auto confirms = [&](const char*& why_not, bool as_expected) {
        if (memory.take_success() && as_expected) why_not = "";
        return *why_not == '\0';
    };
    if (!confirms(why_not_.threads, confirm_threads(memory, thread, heap_max_bytes))) return;
    confirms(why_not_.bytes, layout_.has({environment_allocator, allocator_owner, allocator_stats, bytes_earlier,
                                          bytes_buffers, bytes_discarded, bytes_outside, bytes_leaves}) &&
                                 bytes_in(memory, environment_of(memory, thread)) >= 0);
    confirms(why_not_.cards, confirm_cards(memory, thread));
    if (!confirms(why_not_.regions, confirm_nodes(memory) && confirm_regions(memory, heap_max_bytes))) return;
    if (!confirms(why_not_.contexts, !is_balanced || confirm_contexts(memory, thread))) context_count_ = 0;
}

bool Structures::confirm_threads(Memory& memory, Address thread, std::int64_t heap_max_bytes) {
    if (!layout_.has({thread_vm, thread_next, thread_omr, thread_os, thread_environment, os_tid, vm_first_thread,
                      vm_collector, environment_omr, environment_type, collector_most_bytes, is_mutator, is_worker,
                      is_main})) {
        return false;
    }
    vm_ = memory.field(thread, thread_vm);
    collector_ = memory.field(vm_, vm_collector);
    const Address own = environment_of(memory, thread);
    if (own == 0 || memory.field<std::uint32_t>(own, environment_type) != layout_[is_mutator] ||
        memory.field<std::int64_t>(memory.field(thread, thread_os), os_tid) != syscall(SYS_gettid) ||
        memory.field<std::int64_t>(collector_, collector_most_bytes) != heap_max_bytes) {
        return false;
    }
    // Threads come and go meanwhile, so a walk may be led astray.
    for (int tries = 0; tries < 3; ++tries) {
        bool has_own = false;
        const bool whole = for_each_thread(memory, [&](Address each, Address) { has_own = has_own || each == thread; });
        if (memory.take_success() && whole && has_own)
            return layout_.has({os_nodes}) &&
                   memory.field<std::uint8_t>(memory.field(thread, thread_os) + most_nodes / 8 - 1, os_nodes) == 0;
    }
    return false;
}

bool Structures::confirm_cards(Memory& memory, Address thread) const {
    if (!layout_.has({environment_cards, environment_worker, cards_count, cards_time})) return false;
    const Address own = environment_of(memory, thread);
    const Address stats = own + layout_[environment_cards];
    // Under Balanced, a mutator cleans none.
    return memory.field(own, environment_worker) == 0 && memory.field(stats, cards_count) == 0 &&
           memory.field(stats, cards_time) == 0;
}

bool Structures::confirm_nodes(Memory& memory) {
    if (!layout_.has(
            {collector_numa, numa_is_real, numa_highest, numa_leaders, numa_leader_count, leader_size, leader_node})) {
        return false;
    }
    const Address numa = collector_ + layout_[collector_numa];
    const auto is_real = memory.field<std::uint8_t>(numa, numa_is_real);
    const std::uint64_t highest = memory.field(numa, numa_highest);
    const std::uint64_t leaders = memory.field(numa, numa_leader_count);
    if (is_real > 1 || highest >= most_nodes || leaders > highest) return false;
    node_of_leader_[0] = none;
    for (std::uint64_t index = 0; index < leaders; ++index) {
        // The JVM counts nodes from 1, and Linux from 0.
        const auto node = memory.field(memory.field(numa, numa_leaders) + index * layout_[leader_size], leader_node);
        if (node == 0 || node > highest) return false;
        node_of_leader_[index + 1] = static_cast<std::int16_t>(node - 1);
    }
    binds_to_nodes_ = is_real != 0;
    nodes_ = static_cast<std::int64_t>(highest);
    leaders_ = leaders;
    return true;
}

bool Structures::confirm_regions(Memory& memory, std::int64_t heap_max_bytes) {
    if (!layout_.has({collector_regions, table, table_count, table_stride, table_region_bytes, table_low, table_others,
                      region_low, region_high, region_next, region_span, region_exists, region_space, region_type,
                      region_node, space_type, is_reserved, is_free, is_ordered})) {
        return false;
    }
    manager_ = memory.field(collector_, collector_regions);
    table_ = memory.field(manager_, table);
    table_count_ = memory.field(manager_, table_count);
    stride_ = memory.field(manager_, table_stride);
    region_bytes_ = memory.field(manager_, table_region_bytes);
    heap_start_ = memory.field(manager_, table_low);
    heap_max_bytes_ = heap_max_bytes;
    if (!std::has_single_bit(region_bytes_)) return false;
    if (table_count_ > 0) {
        const std::uint64_t last = table_count_ - 1;
        const auto fits = [this](Name name) { return layout_[name] + sizeof(Address) <= stride_; };
        if (table_count_ < heap_max_bytes_ / region_bytes_ ||
            !std::ranges::all_of(
                std::array{region_low, region_span, region_exists, region_space, region_type, region_node}, fits) ||
            memory.field(table_ + last * stride_, region_low) != heap_start_ + last * region_bytes_) {
            return false;
        }
    }
    constexpr std::uint64_t sampled_regions = 64;
    int committed = 0;
    bool plausible = true;
    const auto check = [&](Address region, Address low, std::uint64_t) {
        if (lowest_region_ == 0 || low < lowest_region_) lowest_region_ = low;
        const RegionRun::Kind kind = kind_of_region(memory, region);
        committed += kind.committed;
        // A nursery's regions have all bits set in place of a node.
        const std::uint64_t leader = memory.field(region, region_node);
        plausible = plausible && kind.type != RegionType::other && (leader <= leaders_ || leader == UINT64_MAX);
    };
    return for_each_region(memory, sampled_regions, check) && plausible && committed > 0;
}

bool Structures::confirm_contexts(Memory& memory, Address thread) {
    if (!layout_.has({collector_contexts, contexts, contexts_count, context_number, context_node, environment_context,
                      region_allocation, allocation_owner, allocation_victim, is_idle, is_marked, context_free,
                      list_size}) ||
        layout_[region_allocation] + std::max(layout_[allocation_owner], layout_[allocation_victim]) + sizeof(Address) >
            stride_) {
        return false;
    }
    const Address manager = memory.field(collector_, collector_contexts);
    const std::uint64_t total = memory.field(manager, contexts_count);
    if (total > most_contexts) return false;
    for (std::uint64_t index = 0; index < total; ++index) {
        contexts_[index] = memory.at(memory.field(manager, contexts) + index * sizeof(Address));
        const std::uint64_t leader = memory.field(contexts_[index], context_node);
        if (memory.field(contexts_[index], context_number) != index || leader > leaders_) return false;
        if (memory.field(contexts_[index] + layout_[context_free], list_size) > table_count_) return false;
        context_facts_[index].node = node_of_leader_[leader];
    }
    context_count_ = static_cast<int>(total);
    const Address first_owner = memory.field(table_ + layout_[region_allocation], allocation_owner);
    return index_of(memory.field(environment_of(memory, thread), environment_context)) != none &&
           (first_owner == 0 || index_of(first_owner) != none);
}

}  // namespace gctap::openj9
