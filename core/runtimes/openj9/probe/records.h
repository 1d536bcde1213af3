// The private records that the probe sends to its adapter. Both come from one build, so these can change freely.
#pragma once

#include "runtimes/shared/jvmti/records.h"

namespace gctap::openj9 {

using namespace jvmti;

enum OpenJ9RecordType : std::uint32_t {
    vm_record =
        first_jvm_record,  ///< VmFacts, then the collector's options, each ended by a zero; before process_start
    stanza_record,         ///< Instant, then text of the verbose log
    edge_record,           ///< Edge
    runs_record,           ///< RegionRuns, for the survey that follows
    groups_record,         ///< ThreadGroups, likewise
    survey_record,         ///< Survey, then ContextFacts
    cards_record,          ///< WorkerCards, as they stand at the stanza that follows
    bytes_record,          ///< ThreadBytes, as they stand at the stanza that follows
    thread_record,         ///< JavaThread, then its name in the JVM's modified UTF-8
};

/// OpenJ9 has no size from which it treats objects apart. From this one, a few objects can fill a nursery.
constexpr std::int64_t large_object_bytes = 1 << 20;

struct VmFacts {
    std::uint8_t attached = 0;
    std::uint8_t is_metronome = 0;
    std::uint8_t reports_failures = 0;  ///< of memory, through JVMTI
    std::uint8_t counts_threads = 0;    ///< it reads each thread's bytes
    std::uint8_t has_contexts = 0;      ///< it reads the collector's own allocation contexts
};

/// All but the time are given only where a pause begins or ends.
struct Instant {
    std::int64_t time = 0;
    std::int64_t tid = unread;
    std::int64_t gc_cpu = unread;
    std::int64_t process_cpu = unread;
};

/// The start or the finish of a pause that has no stanzas of its own.
struct Edge {
    Instant instant;
    std::int64_t is_start = 0;
    std::int64_t free_bytes = unread;
    std::int64_t total_bytes = unread;
};

enum class RegionType : std::uint8_t { reserved, free, small, large, leaf, ordered, idle, marked, other };

/// Of a region or a thread that is bound to no node, or belongs to no context.
constexpr std::int16_t none = -1;

/// Regions that follow one another, and are alike.
struct RegionRun {
    struct Kind {
        std::int64_t size_bytes = 0;
        std::int16_t node = none;  ///< Linux's number
        std::int16_t context = none;
        RegionType type = RegionType::other;
        std::uint8_t committed = 0;
        std::uint8_t in_nursery = 0;
        std::uint8_t stolen = 0;  ///< from the context of another node

        bool operator==(const Kind&) const = default;
    };

    Kind kind;
    std::uint64_t address = 0;
    std::int64_t count = 0;
};

/// Threads that are alike.
struct ThreadGroup {
    struct Kind {
        std::int16_t node = none;
        std::int16_t context = none;
        std::uint16_t is_mutator = 0;
        std::uint16_t collects = 0;  ///< it is a worker, or it runs this collection

        bool operator==(const Kind&) const = default;
    };

    Kind kind;
    std::int64_t count = 0;
};

/// Closes a look at the heap and the threads, which is taken as a collection starts or finishes.
struct Survey {
    std::int64_t is_start = 0;
    std::int64_t regions = 0;  ///< these two show whether a record was lost
    std::int64_t threads = 0;
    std::int64_t nodes = 0;  ///< that the JVM knows
};

struct ContextFacts {
    std::int64_t node = none;
    std::int64_t free_regions = 0;  ///< which it keeps in a list, as they name no owner
};

/// Totals since the JVM began, unless its own tracer has cleared them.
struct WorkerCards {
    std::int64_t worker = 0;
    std::int64_t cards = 0;
    std::int64_t time_ns = 0;
};

struct ThreadBytes {
    std::int64_t tid = 0;
    std::int64_t bytes = 0;
};

enum class ThreadChange : std::int64_t {
    listed,
    found,  ///< as gctap attaches, so what it has allocated is from before the trace
    started,
    ended,
};

struct JavaThread {
    std::int64_t time = 0;
    std::int64_t tid = 0;
    std::uint64_t address = 0;  ///< by which the log names it
    std::int64_t bytes = unread;
    ThreadChange change = ThreadChange::listed;
};

}  // namespace gctap::openj9
