// The private records that the probe sends to its adapter. Both come from one build, so these can change freely.
#pragma once

#include "runtimes/hotspot/collector.h"
#include "runtimes/shared/jvmti/records.h"

namespace gctap::hotspot {

using namespace jvmti;

enum HotSpotRecordType : std::uint32_t {
    vm_record = first_jvm_record,  ///< VmFacts, before process_start
    edge_record,                   ///< Edge
    regions_record,                ///< RegionsHeader, then RegionRuns
    allocation_record,             ///< AllocationHeader, then ThreadBytes
    name_record,                   ///< ThreadName, then the name in UTF-16
    waits_record,                  ///< StopWaitFacts
    stop_record,                   ///< StopFacts
    dump_record,                   ///< the path of a heap dump that the JVM has written as memory ran out
    lines_record,                  ///< lines of the private log
    tracking_record,               ///< the summary of Native Memory Tracking
};

struct VmFacts {
    Collector collector;
    std::uint32_t has_log;    ///< or the probe stands in for it, with the kinds of pauses and with stop records
    std::uint32_t attached;   ///< to a JVM that was already running
    std::uint32_t jdk;        ///< its feature version; 0 if it is not HotSpot
    std::uint64_t heap_from;  ///< the addresses that are reserved for the heap; both are 0 if they are unknown
    std::uint64_t heap_to;
};

struct SpaceFacts {
    std::int64_t used = unread;
    std::int64_t committed = unread;
};

enum SpaceIndex { eden_space, survivor_space, old_space, humongous_space, whole_heap, space_count };

enum class PauseKind : std::uint32_t { unknown, young, mixed, full, initial_mark, remark, cleanup };

/// What the log of a later JDK would have said of a pause of JDK 8.
struct PauseFacts {
    PauseKind kind = PauseKind::unknown;
    std::uint16_t starts_marking = 0;
    std::uint16_t evacuation_failed = 0;
};

/// A stop of JDK 8, whether or not it held pauses.
struct StopFacts {
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::int64_t time_to_stop = unread;
    char operation[48] = {};
};

/// The start or the finish of a pause, as JVMTI or a line of the log shows it. The regions and allocation of that
/// moment come just before it, with the same time.
struct Edge {
    std::int64_t time = 0;
    std::int64_t is_finish = 0;
    SpaceFacts spaces[space_count];
    std::int64_t gc_cpu = unread;
    std::int64_t dirty_cards = unread;
    std::int64_t major_faults = unread;  ///< of the process, so far

    // From the performance counters. At the start:
    std::int64_t safepoints = unread;
    std::int64_t sync_time = unread;
    // At the finish:
    std::int64_t tenuring_threshold = unread;
    std::int64_t collections[3] = {unread, unread, unread};  ///< young, full and other, so far
    std::int64_t buffer_count = unread;
    std::int64_t buffer_bytes = unread;
    std::int64_t buffer_waste_bytes = unread;
    std::int64_t outside_count = unread;
    char cause[48] = {};

    PauseFacts facts;  ///< at the finish, on JDK 8
};

enum class RegionKind : std::uint8_t {
    gap,  ///< addresses that are no part of the heap
    uncommitted,
    free,
    eden,
    survivor,
    old,
    archive,
    humongous_start,
    humongous_rest,
    regular,
    collection_set,
    pinned,
    trash,
    small_page,
    medium_page,
    large_page,
    count,
};

struct RegionsHeader {
    std::int64_t time;
    std::int64_t at_exit;
    std::uint64_t base;  ///< the address of the first run
    std::uint64_t granule_bytes;
    std::uint64_t unmapped_free;         ///< ZGC's granules that have no address: committed ones,
    std::uint64_t unmapped_uncommitted;  ///< and the rest
};

/// One region of `granules` in use, or that many regions of one granule that hold nothing.
struct RegionRun {
    std::uint32_t used_words;
    std::uint32_t granules : 24;
    std::uint32_t kind : 8;
};

struct AllocationHeader {
    std::int64_t time;
    std::int64_t in_pause;
};

struct ThreadBytes {
    std::int64_t tid;
    std::int64_t bytes;
};

enum class ThreadChange : std::int64_t {
    started,  ///< without JVMTI, it has no name until it is seen
    seen,
    ended,
    seen_by_kernel,  ///< with the kernel's name, which serves only until the thread has been seen
    all_seen,        ///< of no one thread: those that had started by this time have been seen, if they ever will be
};

struct ThreadName {
    std::int64_t time;
    ThreadChange change;
    std::int64_t tid;
    std::int64_t bytes;
};

/// What the collector waited for in a stop that has just ended.
struct StopWaitFacts {
    std::int64_t time;
    std::int64_t stop_ns;
    std::int64_t cpu_wait_ns;
    std::int64_t blocked_ns;
};

}  // namespace gctap::hotspot
