#include "structures.h"

#include <sys/syscall.h>

#include <bit>

#include "memory.h"

namespace gctap::openj9 {
namespace {

/// Sends items in records of a bounded size.
template <class Item>
class Batch {
public:
    Batch(const Link::Use& link, std::uint32_t type) : link_(link), type_(type) {}
    Batch(const Batch&) = delete;
    ~Batch() { send(); }

    /// Null if there is none that is still to be sent.
    Item* last() { return count_ > 0 ? &items_[count_ - 1] : nullptr; }

    void add(const Item& item) {
        if (count_ == std::size(items_)) send();
        items_[count_++] = item;
    }

    void send() {
        if (count_ > 0) link_.send(type_, items_[0], items_ + 1, (count_ - 1) * sizeof(Item));
        count_ = 0;
    }

private:
    const Link::Use& link_;
    std::uint32_t type_;
    std::size_t count_ = 0;
    // A mutator runs the collection, on a stack that may be small.
    Item items_[1024 / sizeof(Item)];
};

/// A bit of a space's type.
constexpr Address holds_new_objects = 2;

}  // namespace

Address Structures::environment_of(Memory& memory, Address thread) const {
    const Address environment = memory.field(thread, thread_environment);
    const bool is_its_own =
        environment != 0 && memory.field(environment, environment_omr) == memory.field(thread, thread_omr);
    return is_its_own && memory.field(thread, thread_vm) == vm_ ? environment : 0;
}

std::int64_t Structures::bytes_in(Memory& memory, Address environment) const {
    const Address allocator = environment != 0 ? memory.field(environment, environment_allocator) : 0;
    if (allocator == 0 || memory.field(allocator, allocator_owner) != environment) return unread;
    const auto figure = [&](Name name) { return memory.field(allocator + layout_[allocator_stats], name); };
    // A collection adds the others to this one and then clears them, so it is read first.
    std::uint64_t bytes = figure(bytes_earlier);
    bytes += figure(bytes_buffers) - figure(bytes_discarded) + figure(bytes_outside) + figure(bytes_leaves);
    return bytes < std::uint64_t{1} << 60 ? static_cast<std::int64_t>(bytes) : unread;
}

std::int64_t Structures::bytes_of(Address thread) const {
    if (*why_not_.bytes != '\0' || thread == 0) return unread;
    Memory memory(layout_, Memory::checked);
    const std::int64_t bytes = bytes_in(memory, environment_of(memory, thread));
    return memory.take_success() ? bytes : unread;
}

bool Structures::has_seen_a_collection(Address thread) const {
    if (bytes_of(thread) == unread) return false;
    Memory memory(layout_, Memory::checked);
    const Address allocator = memory.field(environment_of(memory, thread), environment_allocator);
    return memory.field(allocator + layout_[allocator_stats], bytes_earlier) > 0 && memory.take_success();
}

bool Structures::log_was_switched_off() const {
    if (*why_not_.threads != '\0' || !layout_.has({collector_log, log_is_on})) return false;
    Memory memory(layout_, Memory::checked);
    const Address log = memory.field(collector_, collector_log);
    return log != 0 && memory.field<std::uint8_t>(log, log_is_on) == 0;
}

std::int16_t Structures::index_of(Address context) const {
    const auto index = std::find(contexts_, contexts_ + context_count_, context) - contexts_;
    return index < context_count_ ? static_cast<std::int16_t>(index) : none;
}

RegionRun::Kind Structures::kind_of_region(Memory& memory, Address region) const {
    constexpr std::pair<Name, RegionType> types[] = {
        {is_reserved, RegionType::reserved}, {is_free, RegionType::free},   {is_ordered, RegionType::ordered},
        {is_marked, RegionType::marked},     {is_idle, RegionType::idle},   {is_leaf, RegionType::leaf},
        {is_small, RegionType::small},       {is_large, RegionType::large},
    };
    RegionRun::Kind kind;
    const auto type = memory.field<std::uint32_t>(region, region_type);
    const auto* known = std::ranges::find(types, type, [this](const auto& each) { return layout_[each.first]; });
    if (known != std::end(types)) kind.type = known->second;
    const Address space = memory.field(region, region_space);
    kind.committed = space != 0;
    kind.in_nursery = space != 0 && !is_balanced_ && (memory.field(space, space_type) & holds_new_objects) != 0;
    if (const std::uint64_t leader = memory.field(region, region_node); binds_to_nodes_ && leader <= leaders_)
        kind.node = node_of_leader_[leader];
    if (context_count_ > 0) {
        const Address allocation = region + layout_[region_allocation];
        kind.context = index_of(memory.field(allocation, allocation_owner));
        kind.stolen = memory.field(allocation, allocation_victim) != 0;
    }
    return kind;
}

ThreadGroup::Kind Structures::kind_of_thread(Memory& memory, Address thread, Address environment, pid_t own_tid) const {
    ThreadGroup::Kind kind;
    const auto type = memory.field<std::uint32_t>(environment, environment_type);
    const Address os = memory.field(thread, thread_os);
    kind.is_mutator = type == layout_[is_mutator];
    kind.collects = type == layout_[is_worker] || (os != 0 && memory.field<std::int64_t>(os, os_tid) == own_tid);
    if (context_count_ > 0) kind.context = index_of(memory.field(environment, environment_context));
    // The JVM notes the nodes to which it has bound a thread, with a bit for each.
    for (std::int64_t first = 0; binds_to_nodes_ && os != 0 && first < nodes_ && kind.node == none; first += 8) {
        if (const auto bits = memory.field<std::uint8_t>(os + first / 8, os_nodes); bits != 0)
            kind.node = static_cast<std::int16_t>(first + std::countr_zero(bits));
    }
    return kind;
}

void Structures::send_survey(const Link::Use& link, bool is_start) {
    if (*why_not_.regions != '\0') return;
    Memory memory(layout_, Memory::direct);
    Survey survey{.is_start = is_start ? 1 : 0, .nodes = nodes_};
    Batch<RegionRun> runs(link, runs_record);
    bool whole = for_each_region(memory, table_count_ + 64, [&](Address region, Address low, std::uint64_t size) {
        RegionRun::Kind kind = kind_of_region(memory, region);
        kind.size_bytes = static_cast<std::int64_t>(size);
        RegionRun* last = runs.last();
        if (last != nullptr && last->kind == kind && last->address + last->count * size == low) {
            ++last->count;
        } else {
            runs.add({kind, low, 1});
        }
        ++survey.regions;
    });
    runs.send();

    const auto own_tid = static_cast<pid_t>(syscall(SYS_gettid));
    Batch<ThreadGroup> groups(link, groups_record);
    whole = whole && for_each_thread(memory, [&](Address thread, Address environment) {
                const ThreadGroup::Kind kind = kind_of_thread(memory, thread, environment, own_tid);
                if (groups.last() == nullptr || groups.last()->kind != kind) groups.add({kind, 0});
                ++groups.last()->count;
                ++survey.threads;
            });
    groups.send();
    for (int index = 0; index < context_count_; ++index)
        context_facts_[index].free_regions =
            memory.field<std::int64_t>(contexts_[index] + layout_[context_free], list_size);
    if (whole) return link.send(survey_record, survey, context_facts_, context_count_ * sizeof(ContextFacts));
    why_not_.regions = why_not_.contexts = "the JVM's regions or threads turned out not to be as j9ddr.dat has them";
    for (const char* name : {"heap_regions", "numa_placement", "alloc_contexts"}) link.withdraw(name, why_not_.regions);
}

void Structures::send_bytes(const Link::Use& link) const {
    if (*why_not_.bytes != '\0') return;
    Memory memory(layout_, Memory::direct);
    Batch<ThreadBytes> all(link, bytes_record);
    for_each_thread(memory, [&](Address thread, Address environment) {
        const Address os = memory.field(thread, thread_os);
        if (const std::int64_t bytes = bytes_in(memory, environment); bytes > 0 && os != 0)
            all.add({memory.field<std::int64_t>(os, os_tid), bytes});
    });
}

// The JVM has just noted on that clock when it began to stop the world.
bool Structures::clock_counts_nanoseconds() const {
    constexpr std::uint64_t minute_ns = 60'000'000'000;
    if (!layout_.has({vm_omr, omr_stop, stop_time})) return false;
    Memory memory(layout_, Memory::checked);
    const auto noted = memory.field<std::uint64_t>(memory.field(vm_, vm_omr) + layout_[omr_stop], stop_time);
    return noted > 0 && gctap_now() - noted < minute_ns;
}

void Structures::send_cards(const Link::Use& link) {
    if (*why_not_.cards != '\0') return;
    Memory memory(layout_, Memory::direct);
    if (worker_count_ == 0) {
        times_cards_ = clock_counts_nanoseconds();
        for_each_thread(memory, [&](Address, Address environment) {
            const auto type = memory.field<std::uint32_t>(environment, environment_type);
            if ((type == layout_[is_worker] || type == layout_[is_main]) && worker_count_ < most_workers)
                workers_[worker_count_++] = environment;
        });
    }
    Batch<WorkerCards> all(link, cards_record);
    for (int index = 0; index < worker_count_; ++index) {
        const Address stats = workers_[index] + layout_[environment_cards];
        all.add({memory.field<std::int64_t>(workers_[index], environment_worker),
                 memory.field<std::int64_t>(stats, cards_count),
                 times_cards_ ? memory.field<std::int64_t>(stats, cards_time) : unread});
    }
}

}  // namespace gctap::openj9
