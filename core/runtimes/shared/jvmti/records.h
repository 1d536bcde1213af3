// The private records that any JVM's probe sends to its adapter. Both come from one build, so these can change freely.
#pragma once

#include <gctap/ring.h>

#include <cstdint>
#include <gctap/events.hpp>

namespace gctap::jvmti {

/// The name of the probe's own Java thread.
constexpr const char* agent_thread_name = "gctap";

/// What Agent_OnAttach returns.
enum AttachResult { connected = 0, unusable_jvm = 1, already_traced = 2, no_answer = 3 };

/// A figure that the probe could not read.
constexpr std::int64_t unread = -1;

constexpr std::optional<std::int64_t> if_read(std::int64_t figure) {
    return figure >= 0 ? std::optional(figure) : std::nullopt;
}

/// The words of gctap_ring::shared.
enum SharedWord {
    final_report_asked,
    final_report_sent,
    cycles_ended,  ///< how many the adapter has seen
    reader_pid,    ///< gctap's, if the JVM knows it by that number
    heap_in_use,   ///< in bytes, as the probe's thread last read it; 0 if it has not
};

enum RecordType : std::uint32_t {
    stack_record =
        GCTAP_RECORD_PRIVATE,  ///< StackHeader; the thread's name and a subject, each ended by a zero; frames
    sweep_record,              ///< its time, then LiveObjects
    first_jvm_record,          ///< and the rest are those of one kind of JVM
};

/// Why a thread's stack was taken, and what the record's subject is.
enum class StackReason : std::int64_t {
    sample,  ///< the signature of the object's class
    gc_call,
    gc_call_for_buffers,  ///< the JDK calls System.gc() because direct memory is at its limit
    gc_return,            ///< it has no stack
    stop_request,
    stall,
    last_to_stop,  ///< the stack of the thread that the VM thread waited for, with its tid if no log names it
    // An OutOfMemoryError, with its message if that is known:
    memory_failure,
    direct_memory_failure,
    uncaught_failure,  ///< it is ending the thread
    terminal_failure,  ///< it is ending the process
};

struct StackHeader {
    std::int64_t time = 0;
    StackReason reason = StackReason::sample;
    std::int64_t tid = 0;

    // Of a sample:
    std::int64_t object_bytes = 0;
    std::int64_t weight = 0;     ///< the bytes that it stands for
    std::int64_t slot = unread;  ///< where the object is tracked
    std::int64_t skipped = 0;    ///< samples for which the ring had no room to spare, since the one before
    std::uint32_t large = 0;
    std::uint32_t needs_marking = 0;  ///< only a marking of the whole heap is sure to find the object dead

    MemoryKind memory = MemoryKind::unknown;  ///< of a failure, where its message does not tell
};

/// All text in a stack record is in the JVM's modified UTF-8. Its frames have the form of shared/stack_record.h.
constexpr std::size_t most_stack_bytes = 10 << 10;
constexpr std::size_t most_tracked = 4096;

/// A sampled object that the collector has not found dead.
struct LiveObject {
    std::int64_t slot;
    std::int64_t time;  ///< of its sample
    std::int64_t weight;
};

}  // namespace gctap::jvmti
