// All that the doctor knows of a runtime: its traits, and its remedy for each intent that a finding can state.
//
// A runtime is one file in runtimes/, which derives from Runtime and overrides what differs. A process that no file
// recognises gets Runtime itself, whose advice names no setting.
#pragma once

#include <memory>

#include "setup.hpp"

namespace diagnosis {

class Case;
struct Finding;
struct HeapGoals;
struct Memory;
struct Remedy;

/// What a concurrent cycle of the whole heap does with the garbage that it finds.
enum class ConcurrentCycle { unknown, frees, only_marks };

/// How a heap of some size, which holds some live data, gives its room out. Sizes are in bytes.
struct Layout {
    double eden = 0;      // the most that may be allocated between two young collections
    double old_room = 0;  // what may be promoted between two global cycles; none if the live data does not fit
    /// What a global cycle takes for each live byte, as a multiple of what a young collection takes to copy one. These
    /// two serve until the run has had such cycles.
    double global_pause = 1.5;
    double global_concurrent = 0;
    bool allocates_during_cycles = false;  // into that room, at the program's full rate
};

/// How a collector behaves, where that changes what its events mean.
struct Traits {
    ConcurrentCycle concurrent_cycle = ConcurrentCycle::frees;
    /// A concurrent cycle follows the pause that was asked for, with that pause's cause, and is no second request.
    bool marking_repeats_cause = false;
    /// A background collection frees old objects between pauses, and no pause shows how many.
    bool frees_old_between_pauses = false;
    /// Garbage stays where it lies until its room is needed, which hides a leak.
    bool leaves_garbage = false;
    bool can_fail_to_evacuate = false;
    /// A store dirties the card of its object's header, and the whole object is then scanned.
    bool scans_whole_objects = false;

    /// The heap has a maximum, though a log may not show it.
    bool always_has_heap_limit = false;
    /// It commits what it needs, so a heap that keeps one size is not at a limit.
    bool commits_on_demand = false;
    bool sizes_heap_by_live_data = false;
    /// The setting of its size is a limit, and does not make the heap that large.
    bool heap_size_is_only_a_limit = false;
    /// The young generation is small however large the heap is.
    bool young_is_always_small = false;
    /// Memory outside the heap is one of its ordinary reasons to collect. It tells which cycles that forced, even if it
    /// does not tell how much such memory there is.
    bool collects_for_malloc = false;
    /// The contents of its long strings and arrays come from malloc.
    bool has_objects_in_malloc = false;

    /// It frees most objects by counting references, so its heap's size is that of its live data, and its collections
    /// are for cycles alone.
    bool counts_references = false;

    /// Its log does not tell collections for direct memory from the program's own calls.
    bool log_hides_direct_memory = false;
    /// It reports only some of the phases of a pause.
    bool omits_phases = false;
    bool can_sample_allocations = true;

    /// `gctap heap PID` can dump its heap.
    bool has_live_dumps = false;
    bool can_sample_malloc = false;

    const char* why_no_heap_size = "gctap knows no setting for the size of this runtime's heap.";
    const char* soft_reference_class = "";                     // a part of the name of each such class
    const char* critical_section = "native critical section";  // what its users call one
};

class Runtime {
public:
    explicit Runtime(const ProcessStart& process, const Traits& its_traits = {}) : setup(process), traits(its_traits) {}
    virtual ~Runtime() = default;

    Setup setup;
    const Traits traits;

    /// The part of a heap of this size in which long-lived data must fit.
    virtual std::int64_t room_for_old(std::int64_t heap) const { return heap; }

    /// Absent if the heap has no size that can be set.
    virtual std::optional<Layout> heap_layout(double /*size*/, double /*live*/) const { return std::nullopt; }

    /// These three are of the size as its setting means it, which may leave a part of the heap out.
    virtual std::optional<std::int64_t> heap_size_setting() const { return setup.heap_max_bytes; }
    virtual Remedy heap_settings(const Case& c, std::int64_t size) const;
    virtual std::int64_t whole_heap(std::int64_t size) const { return size; }

    /// The memory that the process may have, by its limits and by its own settings.
    virtual std::optional<std::int64_t> memory_limit() const { return setup.memory_limit_bytes; }

    /// What sets the limit of this thread's heap, if it has one of its own that the process's figures do not describe.
    virtual const char* own_heap_setting(std::string_view /*thread*/) const { return nullptr; }

    /// Whether the sampled objects stand for buffers outside the heap.
    virtual bool makes_buffer(const AllocationSample&) const { return false; }

    /// If the runtime chose by itself a collector with long pauses, a sentence that says so, and why it did.
    virtual std::optional<std::string> poor_default_collector() const { return {}; }

    /// What its users call the memory for classes, to begin a sentence.
    virtual const char* class_memory_name(const Memory&) const { return "Memory for classes"; }

    // The intents. Each gives a finding a remedy with its price, or adds to its advice, or replaces advice that it can
    // better. It gives a setting only where the facts show that it is safe, and changes what the cost is made of.

    /// A heap in which collecting costs much less.
    virtual void advise_larger_heap(Finding& finding, const Case& c) const;
    /// A heap of at most this `size`.
    virtual void advise_smaller_heap(Finding&, const Case&, std::int64_t /*size*/) const {}
    /// Enough free heap for all the survivors of a young collection.
    virtual void advise_room_to_evacuate(Finding& finding, const Case& c) const;
    /// Fewer collections for the same garbage.
    virtual void advise_room_for_garbage(Finding&, const Case&) const {}
    /// More room above the live data, in a heap that is sized by it.
    virtual void advise_room_above_live_data(Finding&, const Case&) const {}
    /// A goal for the heap with as much room again as the collector has to scan.
    virtual void advise_higher_heap_goal(Finding&, const Case&, const HeapGoals&) const {}
    /// A young generation in which objects have time to die. Some young collections must have run.
    virtual void advise_larger_young(Finding&, const Case&) const {}
    /// Fewer collections that find all objects alive.
    virtual void advise_fewer_futile_collections(Finding&, const Case&) const {}
    /// Objects of this `size`, which is 0 if it is unknown, should no longer count as large.
    virtual void advise_on_large_objects(Finding&, const Case&, std::int64_t /*size*/) const {}
    virtual void advise_more_direct_memory(Finding&, const Case&) const {}
    /// More memory for classes before they force a collection.
    virtual void advise_more_class_memory(Finding&, const Case&) const {}
    /// A higher limit on that memory, which has run out.
    virtual void advise_higher_class_limit(Finding&, const Case&) const {}
    /// The next step towards the code that leaks.
    virtual void advise_finding_leak(Finding& finding, const Case& c) const;
    /// Explicit calls that cannot be removed should cost less.
    virtual void advise_cheaper_explicit_gc(Finding&, const Case&) const {}
    virtual void advise_collector_with_short_pauses(Finding&, const Case&) const {}
    /// The whole heap should be collected beside the program.
    virtual void advise_concurrent_collector(Finding&) const {}
    /// The allocator should be asked, now and then, to give back what is free.
    virtual void advise_trimming_malloc(Finding& finding) const;
    /// The usual causes of growth in this part.
    virtual void advise_on_growing_part(Finding&, MemoryPart) const {}
    /// Shorter scans of roots.
    virtual void advise_fewer_roots(Finding&) const {}
    virtual void advise_parallel_references(Finding&) const {}
    /// Long loops should check for a stop.
    virtual void advise_checks_in_loops(Finding&) const {}
    /// Fewer stops for this `operation`, which is in the runtime's own words, or empty if it is unknown.
    virtual void advise_fewer_stops(Finding&, std::string_view /*operation*/) const {}
    virtual void advise_shorter_critical_sections(Finding&) const {}
    virtual void advise_no_heap_dumps_in_pauses(Finding&) const {}
    /// The GC log should be written outside pauses. Only if pauses are `known` to block is that a remedy to try.
    virtual void advise_asynchronous_log(Finding&, bool /*known*/) const {}
    virtual void advise_gc_threads_within_quota(Finding&) const {}
    virtual void advise_heap_on_several_nodes(Finding&) const {}

protected:
    /// The size to raise the heap to. It is absent if none would fit, and the advice then says so.
    std::optional<std::int64_t> larger_heap(Finding& finding, const Case& c, std::int64_t has,
                                            std::int64_t wanted) const;
};

/// Each file in runtimes/ defines one, which gives null for a process of another runtime.
using Recognise = std::unique_ptr<Runtime>(const ProcessStart& process);

/// Whether this is the name of the process's runtime, or of its collector.
bool runs(const ProcessStart& process, std::string_view name);

/// Never null.
std::unique_ptr<Runtime> runtime_of(const ProcessStart& process);

}  // namespace diagnosis
