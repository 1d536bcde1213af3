// Every rule: its thresholds, and its place in the order. Each has a file in findings/, named as its namespace is.
//
// A rule needs a pattern and harm. If it finds both, it claims the causes of the ledger that it explains, and later
// rules no longer see that time. So no time counts twice.
#pragma once

#include "case.hpp"

namespace diagnosis {

/// Absent if there is no finding; else the causes that it claims.
using Decision = std::optional<std::vector<Cause>>;

inline Decision claim(Causes causes) { return std::vector<Cause>(causes); }

/// A rule's two steps. It describes only what it has decided on, and sees the same case in both.
using Decide = Decision(const Case& c);
using Describe = Finding(const Case& c);

/// Large harm is this share of the time stopped, or one stop of this length. It is enough for every rule.
inline constexpr Harm large_harm{0.2, 100ms};
inline constexpr Ns large_stop = 1s;
/// With fewer stops, as in a fragment of a log, the longest does not count towards that share.
inline constexpr std::int64_t least_stops_for_share = 5;

/// Scanning cards, roots or weak tables is a cause of its own in a pause of which it takes this much.
inline constexpr double least_share_of_phase = 0.35;
inline constexpr Ns least_phase = 1ms;

// In what follows, a `long_` time is one that harms by itself, though it happens once.

namespace slow_to_stop {
/// A wait for the last thread is slow if that thread may have run for this long in it: more than a time slice.
inline constexpr Ns slow_wait = 15ms;
/// A wait this long is not the scheduler's doing even if the thread did not run, as in a page fault.
inline constexpr Ns endless_wait = 500ms;
inline constexpr Harm harm{0.01, 100ms};
inline constexpr Ns long_wait = 100ms;
Decide decide;
Describe describe;
}  // namespace slow_to_stop

namespace blocked_pause {
inline constexpr std::int64_t least_stops = 3;
inline constexpr Harm harm{0.03, 200ms};
inline constexpr Ns long_block = 500ms;
Decide decide;
Describe describe;
}  // namespace blocked_pause

namespace direct_memory {
inline constexpr std::int64_t least_cycles = 3;
inline constexpr Harm harm{0.01, 50ms};
inline constexpr Harm harm_if_routine{0.08, 200ms};
Decide decide;
Describe describe;
}  // namespace direct_memory

namespace explicit_gc {
/// A short program may well collect once or twice, say to measure its memory.
inline constexpr std::int64_t least_cycles = 3;
inline constexpr Harm harm{0.01, 50ms};
inline constexpr Ns long_pause = 100ms;
Decide decide;
Describe describe;
}  // namespace explicit_gc

namespace tool_stops {
/// Nothing says how much of such a stop was work, and a busy machine stretches the runtime's own brief ones.
inline constexpr Ns least_mean = 1ms;
inline constexpr Harm harm{0.03, 200ms};
inline constexpr Ns long_stop = 300ms;
Decide decide;
Describe describe;
}  // namespace tool_stops

namespace metaspace_growth {
/// Any large program has a few such collections as it starts, and they are cheap.
inline constexpr std::int64_t least_cycles = 3;
inline constexpr Harm harm{0.04, 200ms};
Decide decide;
Describe describe;
}  // namespace metaspace_growth

namespace gc_locker {
/// A holder that loses its CPU for a time slice makes short waits, whatever it does.
inline constexpr Ns least_wait = 30ms;
inline constexpr Harm harm{0.03, 200ms};
inline constexpr Ns long_wait = 300ms;
Decide decide;
Describe describe;
}  // namespace gc_locker

namespace large_objects {
inline constexpr std::int64_t least_cycles = 5;
inline constexpr Harm harm{0.02, 50ms};
Decide decide;
Describe describe;
}  // namespace large_objects

namespace soft_references {
/// Where the runtime counts them. The JDK itself keeps a few hundred.
inline constexpr std::int64_t least_cleared = 5000;
/// Else this many full collections must have freed much, each just after one that freed nothing.
inline constexpr std::int64_t least_reliefs = 2;
inline constexpr double least_fill = 0.5;  // of the room for old data
inline constexpr Harm harm{0.04, 200ms};
Decide decide;
Describe describe;
}  // namespace soft_references

namespace string_table {
inline constexpr std::int64_t least_pauses = 3;
inline constexpr Harm harm{0.02, 100ms};
Decide decide;
Describe describe;
}  // namespace string_table

namespace cyclic_garbage {
/// What one collection frees.
inline constexpr std::int64_t least_bytes = 32 * megabyte;
inline constexpr double least_share = 0.2;  // of the most that was resident
Decide decide;
Describe describe;
}  // namespace cyclic_garbage

namespace slow_references {
inline constexpr double least_share_of_pauses = 0.2;
inline constexpr Harm harm{0.02, 100ms};
inline constexpr std::int64_t least_backlog = 20'000;
inline constexpr std::int64_t least_passing_backlog = 50'000;  // at any time, if the harm is large
inline constexpr Harm harm_of_backlog{0.01, 100ms};
inline constexpr std::int64_t harmful_backlog = 200'000;  // whatever it has cost so far
inline constexpr Harm harm_of_waiting{0.05, 200ms};
Decide decide;
Describe describe;
}  // namespace slow_references

namespace card_storm {
/// At 512 bytes a card, 4 MB of old objects.
inline constexpr std::int64_t many_cards = 8192;
inline constexpr std::int64_t least_cycles = 3;
inline constexpr Harm harm{0.04, 100ms};
Decide decide;
Describe describe;
}  // namespace card_storm

namespace futile_collections {
/// A collector walks several thousand objects in a millisecond. If it frees fewer than this, nearly all were alive.
inline constexpr double few_objects_per_ms = 500;
inline constexpr std::int64_t least_pauses = 3;
inline constexpr Harm harm{0.08, 200ms};
Decide decide;
Describe describe;
}  // namespace futile_collections

namespace heap_growth {
/// Growth counts by itself if it is this much of the heap's limit, and reaches the least fill. A process that runs on
/// may fill its heap long after, so less counts.
inline constexpr double least_growth = 0.2;
inline constexpr double least_fill = 0.5;
inline constexpr double least_growth_if_running = 0.1;
/// However far the limit is, this much counts if one line's samples show it, or if it is a long rise.
inline constexpr std::int64_t least_bytes = 24 * megabyte;
inline constexpr Ns long_rise = 10min;
/// Without samples, it counts if the live data doubles over two global cycles, and grows by this much or for
/// the least time unsampled.
inline constexpr std::int64_t least_bytes_unsampled = 64 * megabyte;
/// Where there is a limit that a log does not show, shorter growth is only the program's start.
inline constexpr Ns least_time_unsampled = 30s;
/// Until a global cycle has confirmed the growth, this much of all that the line has allocated must have stayed.
inline constexpr double least_kept = 0.6;
/// A leak is fatal if it has reached the least fill, and the heap would be full within this time.
inline constexpr Ns soon = 10min;
/// A leak has a few lines behind it. What a compiler or a batch job builds up comes from many, and has an end.
inline constexpr double least_share_of_line = 0.15;
Decide decide;
Describe describe;
}  // namespace heap_growth

namespace gc_thrash {
/// The heap is full if this much of the room for old data is alive.
inline constexpr std::int64_t nearly_all_of(std::int64_t room) { return room / 5 * 4; }
/// It is also full if the runtime's goal for its size is below this.
inline constexpr std::int64_t tight_goal_for(std::int64_t live) { return live / 2 * 3; }
/// Whatever its limit, it is full from this many full pauses in a row that each free under a tenth.
inline constexpr std::int64_t least_fruitless = 2;
inline constexpr std::int64_t least_pauses = 3;
inline constexpr Harm harm{0.08, 200ms};
Decide decide;
Describe describe;
}  // namespace gc_thrash

namespace evacuation_failure {
inline constexpr Harm harm{0.02, 100ms};
inline constexpr Ns long_pause = 200ms;
Decide decide;
Describe describe;
}  // namespace evacuation_failure

namespace default_collector {
/// No other collector would shorten pauses that are short already.
inline constexpr Ns least_pause = 30ms;
inline constexpr Harm harm{0.04, 100ms};
inline constexpr Ns long_pause = 200ms;
Decide decide;
Describe describe;
}  // namespace default_collector

namespace small_heap {
inline constexpr std::int64_t least_cycles = 10;
inline constexpr Harm harm{0.08, 200ms};
Decide decide;
Describe describe;
}  // namespace small_heap

namespace premature_promotion {
inline constexpr std::int64_t least_pauses = 5;
inline constexpr double least_promoted = 0.05;    // of what is allocated
inline constexpr double least_died = 0.3;         // of what is promoted
inline constexpr double fair_young_share = 0.15;  // of the heap
inline constexpr Harm harm{0.04, 200ms};
Decide decide;
Describe describe;
}  // namespace premature_promotion

namespace allocation_hog {
/// To name the one thread that does all of a program's work would say nothing, so there must be another that works.
inline constexpr double least_share_of_second_thread = 0.01;
inline constexpr double least_share_of_line = 0.4;
inline constexpr std::int64_t least_pauses = 5;
/// A concurrent collector is meant to use some processors; it harms when it takes many.
inline constexpr double least_concurrent_share = 0.2;
inline constexpr Harm harm{0.08, 200ms};
Decide decide;
Describe describe;
}  // namespace allocation_hog

namespace allocation_stall {
inline constexpr Harm harm{0.02, 100ms};
inline constexpr Ns long_wait = 100ms;
Decide decide;
Describe describe;
}  // namespace allocation_stall

namespace cpu_throttled {
inline constexpr Harm harm{0.05, 100ms};
/// Shares of the quota. A process that uses only some of it must show that its pauses were held up.
inline constexpr double uses_most = 0.8;
inline constexpr double uses_some = 0.25;
inline constexpr Harm harm_in_pauses{0.02, 100ms};
Decide decide;
Describe describe;
}  // namespace cpu_throttled

namespace numa_remote {
inline constexpr std::int64_t least_regions = 4;
inline constexpr std::int64_t least_foreign_of(std::int64_t regions) { return regions / 3; }
/// A process that uses less CPU time than this is idle.
inline constexpr Harm least_use{0.05, 200ms};
Decide decide;
Describe describe;
}  // namespace numa_remote

namespace memory_growth {
inline constexpr std::int64_t least_bytes = 64 * megabyte;
/// Shares of what was resident as the rise began. A slow leak in a large process takes long to show.
inline constexpr double least_growth = 0.3;
inline constexpr double least_growth_if_long = 0.05;
inline constexpr Ns long_rise = 10min;
inline constexpr Ns least_time = 2s;
/// A shorter rise is fatal only once the limit is nearly reached.
inline constexpr Ns brief_rise = 30s;
/// So many more threads count, however little of their stacks is resident, if they have doubled the number.
inline constexpr std::int64_t least_threads = 500;
/// Where the runtime counts references, a program that ended, and whose collections began at no line this often, was
/// building up the data of its work.
inline constexpr double least_share_of_line = 0.25;
inline constexpr std::int64_t least_collections = 20;
Decide decide;
Describe describe;
}  // namespace memory_growth

namespace malloc_retention {
/// Both must hold all through the last third of the time.
inline constexpr std::int64_t least_bytes = 64 * megabyte;
inline constexpr double least_share = 0.35;  // of what is resident
inline constexpr Ns least_time = 3s;
Decide decide;
Describe describe;
}  // namespace malloc_retention

namespace over_limit {
/// A maximum that does not fit counts once the heap has committed too much, or this much of the limit is in use.
inline constexpr double least_use = 0.8;
inline constexpr double fatal_use = 0.9;
Decide decide;
Describe describe;
}  // namespace over_limit

namespace out_of_memory {
/// If no collection left this much in use, one allocation was too large, and no larger heap is offered.
inline constexpr std::int64_t nearly_empty(std::int64_t limit) { return limit / 10; }
Decide decide;
Describe describe;
}  // namespace out_of_memory

namespace costly_gc {
/// With fewer, the size of the young generation is not known well enough to advise another.
inline constexpr std::int64_t least_young_pauses = 5;
/// A phase or a line is named only if it has this much of the time, or of the bytes.
inline constexpr double least_named_share = 0.2;
Decide decide;
Describe describe;
}  // namespace costly_gc

enum class Span { any_stretch, whole_run };

struct Rule {
    const char* name;
    Decide* decide;
    Describe* describe;
    const char* needs;                           // the hook without which it cannot be looked for
    std::array<std::string_view, 8> symptom_of;  // earlier rules that rank above it, whatever they cost
    const char* needs_for_thread = nullptr;      // the detail that names the thread to blame, if it takes one
    Span span = Span::any_stretch;
};

/// In the order in which they claim time: the more specific the problem, the earlier. The last takes what is left.
// clang-format off
inline constexpr Rule rules[] = {
    {"slow-to-stop", slow_to_stop::decide, slow_to_stop::describe, Stop::hook_name,
     {}, name_of(Detail::last_thread)},
    {"blocked-pause", blocked_pause::decide, blocked_pause::describe, PauseEnd::hook_name},
    {"direct-memory", direct_memory::decide, direct_memory::describe, MemoryUse::hook_name},
    {"explicit-gc", explicit_gc::decide, explicit_gc::describe, PauseEnd::hook_name,
     {}, name_of(Detail::requester)},
    {"tool-stops", tool_stops::decide, tool_stops::describe, Stop::hook_name,
     {}, name_of(Detail::requester)},
    {"metaspace-growth", metaspace_growth::decide, metaspace_growth::describe, PauseEnd::hook_name},
    {"gc-locker", gc_locker::decide, gc_locker::describe, Stall::hook_name},
    {"large-objects", large_objects::decide, large_objects::describe, PauseEnd::hook_name},
    {"soft-references", soft_references::decide, soft_references::describe, PauseEnd::hook_name},
    {"string-table", string_table::decide, string_table::describe, name_of(Detail::phases)},
    {"cyclic-garbage", cyclic_garbage::decide, cyclic_garbage::describe, ResidentMemory::hook_name,
     {}, nullptr, Span::whole_run},
    {"slow-references", slow_references::decide, slow_references::describe, PauseEnd::hook_name},
    {"card-storm", card_storm::decide, card_storm::describe, CardCleaning::hook_name},
    {"futile-collections", futile_collections::decide, futile_collections::describe, PauseEnd::hook_name},
    {"heap-growth", heap_growth::decide, heap_growth::describe, CycleEnd::hook_name,
     {"slow-references"}, nullptr, Span::whole_run},
    {"gc-thrash", gc_thrash::decide, gc_thrash::describe, PauseEnd::hook_name,
     {"heap-growth", "slow-references"}},
    {"evacuation-failure", evacuation_failure::decide, evacuation_failure::describe, PauseEnd::hook_name,
     {"heap-growth", "gc-thrash", "large-objects", "slow-references"}},
    {"default-serial", default_collector::decide, default_collector::describe, PauseEnd::hook_name,
     {"heap-growth", "gc-thrash", "card-storm", "slow-references"}},
    {"small-heap", small_heap::decide, small_heap::describe, PauseEnd::hook_name,
     {"heap-growth", "gc-thrash"}},
    {"premature-promotion", premature_promotion::decide, premature_promotion::describe, PauseEnd::hook_name,
     {"heap-growth", "gc-thrash", "slow-references", "large-objects", "evacuation-failure"}},
    {"allocation-hog", allocation_hog::decide, allocation_hog::describe, Threads::hook_name,
     {"heap-growth", "gc-thrash", "slow-references", "large-objects", "evacuation-failure", "card-storm",
      "default-serial"}},
    {"allocation-stall", allocation_stall::decide, allocation_stall::describe, Stall::hook_name,
     {"heap-growth", "gc-thrash", "allocation-hog", "slow-references"}},
    {"cpu-throttled", cpu_throttled::decide, cpu_throttled::describe, CpuSample::hook_name},
    {"numa-remote", numa_remote::decide, numa_remote::describe, AllocContexts::hook_name},
    {"memory-growth", memory_growth::decide, memory_growth::describe, name_of(Detail::memory_parts),
     {"heap-growth", "metaspace-growth", "slow-references", "direct-memory", "string-table"}, nullptr,
     Span::whole_run},
    {"malloc-retention", malloc_retention::decide, malloc_retention::describe, name_of(Detail::memory_parts),
     {"memory-growth", "cyclic-garbage", "direct-memory"}, nullptr, Span::whole_run},
    {"over-limit", over_limit::decide, over_limit::describe, name_of(Detail::memory_parts),
     {"heap-growth", "memory-growth", "malloc-retention"}, nullptr, Span::whole_run},
    {"out-of-memory", out_of_memory::decide, out_of_memory::describe, OutOfMemory::hook_name,
     {"over-limit"}},
    {"costly-gc", costly_gc::decide, costly_gc::describe, PauseEnd::hook_name},
};
// clang-format on

}  // namespace diagnosis
