/* Every event, declared once. The C structs below, the C++ classes (events.hpp), the ring and the recording
 * all follow from these lists, and so does docs/events.md. New fields, values and hooks go at the end of their lists.
 *
 * F(S, KIND, name, type) declares a field:
 *
 *   KIND   in C                 in C++                         absent?
 *   ID     int64_t name         int64_t                        never
 *   INT    int64_t name         std::optional<int64_t>
 *   REAL   double name          std::optional<double>
 *   SPAN   int64_t name_ns      std::chrono::nanoseconds       never
 *   NS     int64_t name_ns      std::optional<nanoseconds>
 *   FLAG   int64_t name         bool                           reads as false
 *   ENUM   int64_t name         the enum `type`                reads as unknown
 *   TEXT   const char* name     std::string_view               reads as ""
 *   LIST   gctap_list name      List<type>                     reads as empty
 *
 * Any field is absent if the host is older than the field. In C++, an ID or a SPAN then reads as 0.
 *
 * A process's events come once each, in time order, between its process_start and process_end. A cycle's
 * events come between its cycle_start and cycle_end. Cycles may overlap. */
#ifndef GCTAP_EVENTS_H
#define GCTAP_EVENTS_H

#include "base.h"

/* clang-format off */

#define GCTAP_ENUMS(E) \
    E(Scope) E(Trigger) E(Outcome) E(Moment) E(SpaceRole) E(ThreadRole) E(Ending) E(Loss) E(PhaseRole) E(Chooser) E(MemoryKind) \
    E(StallReason) E(MemoryPart)

#define GCTAP_VALUES_Scope(V) \
    V(GCTAP_SCOPE_UNKNOWN, unknown, 0) \
    V(GCTAP_SCOPE_LOCAL, local, 1)   /* collects a part of the heap */ \
    V(GCTAP_SCOPE_GLOBAL, global, 2) /* collects or marks all of it */

/* Why a cycle ran, in terms that hold for every runtime; `cause` has the runtime's own words. */
#define GCTAP_VALUES_Trigger(V) \
    V(GCTAP_TRIGGER_UNKNOWN, unknown, 0) \
    V(GCTAP_TRIGGER_ALLOCATION, allocation, 1)             /* an allocation found no room */ \
    V(GCTAP_TRIGGER_LARGE_ALLOCATION, large_allocation, 2) /* the allocation of a large object */ \
    V(GCTAP_TRIGGER_PROGRAM, program, 3)                   /* the program's explicit call */ \
    V(GCTAP_TRIGGER_TOOL, tool, 4)                         /* a heap dump, a debugger, an operator */ \
    V(GCTAP_TRIGGER_HEURISTIC, heuristic, 5)               /* the collector's own plan */ \
    V(GCTAP_TRIGGER_METADATA, metadata, 6)                 /* memory for classes or code ran short */ \
    V(GCTAP_TRIGGER_EXTERNAL_MEMORY, external_memory, 7)   /* memory outside the heap, held by objects, ran short */

#define GCTAP_VALUES_Outcome(V) \
    V(GCTAP_OUTCOME_UNKNOWN, unknown, 0) \
    V(GCTAP_OUTCOME_COMPLETE, complete, 1) \
    V(GCTAP_OUTCOME_ABANDONED, abandoned, 2)           /* another cycle took its work over, or the process ended */ \
    V(GCTAP_OUTCOME_INCREMENT, increment, 3)           /* a stretch of old marking; more will follow */ \
    V(GCTAP_OUTCOME_LAST_INCREMENT, last_increment, 4) /* the stretch that finished old marking */

#define GCTAP_VALUES_Moment(V) \
    V(GCTAP_AT_UNKNOWN, unknown, 0) \
    V(GCTAP_AT_START, start, 1) /* of a cycle */ \
    V(GCTAP_AT_END, end, 2)     /* of a cycle */ \
    V(GCTAP_AT_TICK, tick, 3)   /* on a timer */ \
    V(GCTAP_AT_EXIT, exit, 4)   /* once, before process_end; the last known state if the process died abruptly */

#define GCTAP_VALUES_SpaceRole(V) \
    V(GCTAP_SPACE_UNKNOWN, unknown, 0) \
    V(GCTAP_SPACE_NURSERY, nursery, 1) \
    V(GCTAP_SPACE_TENURED, tenured, 2)   /* also all of a heap without generations */ \
    V(GCTAP_SPACE_LARGE, large, 3)       /* large objects, not counted in any other space */ \
    V(GCTAP_SPACE_METADATA, metadata, 4) /* outside the heap */

#define GCTAP_VALUES_ThreadRole(V) \
    V(GCTAP_THREAD_UNKNOWN, unknown, 0) \
    V(GCTAP_THREAD_MUTATOR, mutator, 1) \
    V(GCTAP_THREAD_GC, gc, 2)

#define GCTAP_VALUES_Ending(V) \
    V(GCTAP_ENDING_UNKNOWN, unknown, 0)   /* the process is gone, or its log ends, and nothing says how it ended */ \
    V(GCTAP_ENDING_EXITED, exited, 1) \
    V(GCTAP_ENDING_KILLED, killed, 2) \
    V(GCTAP_ENDING_DETACHED, detached, 3) /* it runs on, unwatched by this plugin */ \
    V(GCTAP_ENDING_REPLACED, replaced, 4) /* by exec */

#define GCTAP_VALUES_Loss(V) \
    V(GCTAP_LOSS_UNKNOWN, unknown, 0) \
    V(GCTAP_LOSS_EVENTS, events, 1) \
    V(GCTAP_LOSS_LINES, lines, 2)   /* GC lines of a log that were not understood */ \
    V(GCTAP_LOSS_OUTPUT, output, 3) /* records of this instance's own output were dropped */

/* What a phase of a pause does, in terms that hold for every runtime. */
#define GCTAP_VALUES_PhaseRole(V) \
    V(GCTAP_PHASE_UNKNOWN, unknown, 0) \
    V(GCTAP_PHASE_ROOTS, roots, 1)           /* scanning stacks, globals and compiled code */ \
    V(GCTAP_PHASE_CARDS, cards, 2)           /* scanning cards and remembered sets */ \
    V(GCTAP_PHASE_COPYING, copying, 3) \
    V(GCTAP_PHASE_MARKING, marking, 4) \
    V(GCTAP_PHASE_SWEEPING, sweeping, 5) \
    V(GCTAP_PHASE_COMPACTING, compacting, 6) \
    V(GCTAP_PHASE_REFERENCES, references, 7) /* weak, soft, phantom and final references */ \
    V(GCTAP_PHASE_UNLOADING, unloading, 8)   /* unloading classes and code */ \
    V(GCTAP_PHASE_RECOVERY, recovery, 9)     /* undoing an evacuation that failed */ \
    V(GCTAP_PHASE_WEAK_ROOTS, weak_roots, 10) /* the runtime's own weak tables, such as that of interned strings */

/* Who chose a setting's value. */
#define GCTAP_VALUES_Chooser(V) \
    V(GCTAP_CHOOSER_UNKNOWN, unknown, 0) \
    V(GCTAP_CHOOSER_USER, user, 1)       /* by a flag, a file of flags or the environment */ \
    V(GCTAP_CHOOSER_RUNTIME, runtime, 2) /* as its default, or from the size of the machine */

/* The kinds of memory that can run out. */
#define GCTAP_VALUES_MemoryKind(V) \
    V(GCTAP_MEMORY_UNKNOWN, unknown, 0) \
    V(GCTAP_MEMORY_HEAP, heap, 1) \
    V(GCTAP_MEMORY_METADATA, metadata, 2) /* for classes, such as HotSpot's metaspace */ \
    V(GCTAP_MEMORY_DIRECT, direct, 3)     /* for buffers outside the heap */ \
    V(GCTAP_MEMORY_NATIVE, native, 4)     /* the kernel refused memory or a thread */ \
    V(GCTAP_MEMORY_SYSTEM, system, 5)     /* the cgroup's or the machine's, so the kernel killed the process */

/* Why a thread was held, in terms that hold for every runtime; `kind` has the runtime's own words. */
#define GCTAP_VALUES_StallReason(V) \
    V(GCTAP_STALL_UNKNOWN, unknown, 0) \
    V(GCTAP_STALL_ALLOCATION, allocation, 1)             /* it waited for free memory */ \
    V(GCTAP_STALL_PACING, pacing, 2)                     /* it was slowed, so that the collector could keep up */ \
    V(GCTAP_STALL_RELOCATION, relocation, 3)             /* it waited for an object to be moved */ \
    V(GCTAP_STALL_CRITICAL_SECTION, critical_section, 4) /* native code held off the collection that it needed */ \
    V(GCTAP_STALL_ASSIST, assist, 5)                     /* it was made to do some of the collector's work */ \
    V(GCTAP_STALL_FINALIZERS, finalizers, 6)             /* finalizers that it ran were waiting, while others could run */

/* What a process's resident memory holds. */
#define GCTAP_VALUES_MemoryPart(V) \
    V(GCTAP_PART_UNKNOWN, unknown, 0) \
    V(GCTAP_PART_HEAP, heap, 1)               /* the collected heap, in use */ \
    V(GCTAP_PART_HEAP_FREE, heap_free, 2)     /* the rest of that heap */ \
    V(GCTAP_PART_COLLECTOR, collector, 3)     /* the collector's tables */ \
    V(GCTAP_PART_CLASSES, classes, 4)         /* metadata */ \
    V(GCTAP_PART_CODE, code, 5)               /* code that the runtime has compiled */ \
    V(GCTAP_PART_STACKS, stacks, 6) \
    V(GCTAP_PART_BUFFERS, buffers, 7)         /* direct buffers and ArrayBuffers */ \
    V(GCTAP_PART_MALLOC, malloc, 8)           /* other native memory in use */ \
    V(GCTAP_PART_MALLOC_FREE, malloc_free, 9) /* what the allocator keeps, though it is free */ \
    V(GCTAP_PART_FILES, files, 10)            /* mapped files, which the kernel can take back */ \
    V(GCTAP_PART_SHARED, shared, 11)          /* shared memory */ \
    V(GCTAP_PART_OTHER, other, 12)            /* what cannot be told apart */

/* The elements of lists. */
#define GCTAP_RECORDS(R) \
    R(capability, Capability) R(space, Space) R(thread, Thread) R(region, Region) R(card_worker, CardWorker) \
    R(region_count, RegionCount) R(context, Context) R(node, Node) R(item, Item) \
    R(stack_frame, StackFrame) R(allocation_site, AllocationSite) R(pause_phase, PausePhase) \
    R(gc_setting, GcSetting) R(resident_part, ResidentPart) R(holder, Holder)

#define GCTAP_FIELDS_capability(F, S) \
    F(S, TEXT, name, )   /* of a hook or a detail */ \
    F(S, TEXT, reason, ) /* why it cannot be given; absent if it can */

#define GCTAP_FIELDS_space(F, S) \
    F(S, TEXT, name, ) \
    F(S, ENUM, role, SpaceRole) \
    F(S, INT, used_bytes, ) \
    F(S, INT, committed_bytes, )

#define GCTAP_FIELDS_thread(F, S) \
    F(S, ID, id, ) /* unique within the process, whereas a tid can be reused */ \
    F(S, INT, tid, ) \
    F(S, TEXT, name, ) \
    F(S, ENUM, role, ThreadRole) \
    F(S, INT, allocated_bytes, ) /* since the thread began, or since attaching */ \
    F(S, FLAG, ended, )          /* the thread has ended; this is its last listing, with its final bytes */

#define GCTAP_FIELDS_region(F, S) \
    F(S, ID, address, ) \
    F(S, ID, size_bytes, ) \
    F(S, INT, used_bytes, ) \
    F(S, TEXT, space, ) \
    F(S, TEXT, state, ) /* in the runtime's own words */ \
    F(S, FLAG, committed, ) \
    F(S, FLAG, free, )         /* committed, and holding nothing */ \
    F(S, FLAG, for_mutators, ) /* mutators allocate in its space */

#define GCTAP_FIELDS_card_worker(F, S) \
    F(S, ID, id, ) \
    F(S, NS, duration, ) \
    F(S, INT, cards, )

#define GCTAP_FIELDS_region_count(F, S) \
    F(S, TEXT, state, ) \
    F(S, ID, regions, )

#define GCTAP_FIELDS_context(F, S) \
    F(S, TEXT, name, ) \
    F(S, INT, regions, ) \
    F(S, LIST, states, RegionCount) \
    F(S, INT, mutators, ) /* threads that may allocate from it */ \
    F(S, INT, node, ) \
    F(S, INT, local, )   /* regions on that node */ \
    F(S, INT, foreign, ) /* regions on another */ \
    F(S, INT, used_bytes, )

#define GCTAP_FIELDS_node(F, S) \
    F(S, INT, node, ) /* Linux's number; absent for what is bound to no node */ \
    F(S, INT, regions, ) \
    F(S, INT, committed, ) \
    F(S, INT, free, ) \
    F(S, INT, unknown, ) /* regions in use whose node the kernel did not report */ \
    F(S, INT, threads, ) /* GC threads included */ \
    F(S, INT, gc_threads, ) \
    F(S, INT, last_ran, )       /* threads that last ran here; detail "residency" */ \
    F(S, INT, resident_bytes, ) /* of the whole process; detail "residency" */

#define GCTAP_FIELDS_item(F, S) \
    F(S, TEXT, key, ) \
    F(S, INT, number, ) \
    F(S, TEXT, text, )

/* One frame of a stack. A stack is a list of them, innermost first. */
#define GCTAP_FIELDS_stack_frame(F, S) \
    F(S, TEXT, function, ) /* qualified as the language writes it: "com.shop.Cart.add" */ \
    F(S, TEXT, file, ) \
    F(S, INT, line, ) \
    F(S, FLAG, builtin, ) /* it is of the runtime's own library, not of the program */ \
    F(S, TEXT, library, ) /* the framework or package that it is of, if that is a third party's */ \
    F(S, FLAG, function_line, ) /* `line` is where the function begins, and the place within it is unknown */

/* The objects of one class that one stack allocated. Its figures are estimates for the whole process. */
#define GCTAP_FIELDS_allocation_site(F, S) \
    F(S, TEXT, object_class, ) /* as source code writes it: "byte[]" */ \
    F(S, ID, bytes, ) \
    F(S, REAL, objects, ) \
    F(S, LIST, stack, StackFrame) \
    F(S, INT, error_bytes, ) /* the standard error of bytes; the squares of several sites' errors add up */

/* A part of a pause. The phases of a pause do not overlap, and need not cover all of it. */
#define GCTAP_FIELDS_pause_phase(F, S) \
    F(S, TEXT, name, ) /* in the runtime's own words */ \
    F(S, ENUM, role, PhaseRole) \
    F(S, SPAN, duration, ) /* by the clock; of work that several threads share, their mean */ \
    F(S, FLAG, inspection, ) /* it dumps the heap or counts its objects, and collects nothing */

#define GCTAP_FIELDS_gc_setting(F, S) \
    F(S, TEXT, name, )  /* the runtime's own, without its prefix: "MaxHeapSize", "max-old-space-size" */ \
    F(S, INT, number, ) /* a size is in bytes, and a switch is 0 or 1 */ \
    F(S, TEXT, text, )  /* for a value that is no number */ \
    F(S, ENUM, chosen_by, Chooser)

#define GCTAP_FIELDS_resident_part(F, S) \
    F(S, ENUM, part, MemoryPart) \
    F(S, ID, bytes, )

/* An object in which memory accumulates: all that it retains would be freed with it. Holders do not overlap. */
#define GCTAP_FIELDS_holder(F, S) \
    F(S, TEXT, name, )         /* the field, variable or property by which the program knows it: "Shop.sessions" */ \
    F(S, TEXT, object_class, ) \
    F(S, ID, retained_bytes, ) \
    F(S, TEXT, element_class, ) /* of what it is a collection of */ \
    F(S, INT, elements, )

/* H(name, C++ class, CONSTANT, number) */
#define GCTAP_HOOKS(H) \
    H(process_start, ProcessStart, PROCESS_START, 1) \
    H(process_end, ProcessEnd, PROCESS_END, 2) \
    H(unavailable, Unavailable, UNAVAILABLE, 3) \
    H(cycle_start, CycleStart, CYCLE_START, 4) \
    H(cycle_end, CycleEnd, CYCLE_END, 5) \
    H(pause_start, PauseStart, PAUSE_START, 6) \
    H(pause_end, PauseEnd, PAUSE_END, 7) \
    H(stop, Stop, STOP, 8) \
    H(stall, Stall, STALL, 9) \
    H(threads, Threads, THREADS, 10) \
    H(heap_regions, HeapRegions, HEAP_REGIONS, 11) \
    H(card_cleaning, CardCleaning, CARD_CLEANING, 12) \
    H(card_refinement, CardRefinement, CARD_REFINEMENT, 13) \
    H(alloc_contexts, AllocContexts, ALLOC_CONTEXTS, 14) \
    H(cpu_sample, CpuSample, CPU_SAMPLE, 15) \
    H(numa_placement, NumaPlacement, NUMA_PLACEMENT, 16) \
    H(tick, Tick, TICK, 17) \
    H(lost, Lost, LOST, 18) \
    H(custom, Custom, CUSTOM, 19) \
    H(output_open, OutputOpen, OUTPUT_OPEN, 20) \
    H(output_close, OutputClose, OUTPUT_CLOSE, 21) \
    H(allocation_sample, AllocationSample, ALLOCATION_SAMPLE, 22) \
    H(survivors, Survivors, SURVIVORS, 23) \
    H(memory_use, MemoryUse, MEMORY_USE, 24) \
    H(out_of_memory, OutOfMemory, OUT_OF_MEMORY, 25) \
    H(resident_memory, ResidentMemory, RESIDENT_MEMORY, 26) \
    H(native_sites, NativeSites, NATIVE_SITES, 27) \
    H(thread_sites, ThreadSites, THREAD_SITES, 28) \
    H(settings_changed, SettingsChanged, SETTINGS_CHANGED, 29) \
    H(heap_holders, HeapHolders, HEAP_HOLDERS, 30)

/* Details cost the traced process something, so they are gathered only when some plugin asks for them. */
#define GCTAP_DETAILS(D) \
    D(last_thread, LAST_THREAD, 0)       /* the thread that was last to stop, in pauses and stops */ \
    D(requester, REQUESTER, 1)           /* the thread that asked for a cycle */ \
    D(remembered_set, REMEMBERED_SET, 2) /* the size of the remembered set, in pause_start */ \
    D(buffers, BUFFERS, 3)               /* allocation inside and outside thread-local buffers, in pause_start */ \
    D(local_cycles, LOCAL_CYCLES, 4)     /* threads and alloc_contexts at local cycles too */ \
    D(residency, RESIDENCY, 5)           /* where threads last ran and memory resides, in numa_placement */ \
    D(stacks, STACKS, 6)                 /* the stacks of threads that ask for, wait for or hold up the collector */ \
    D(sampling, SAMPLING, 7)             /* sampling of allocations, for allocation_sample and survivors */ \
    D(phases, PHASES, 8)                 /* the phases of each pause */ \
    D(pause_waits, PAUSE_WAITS, 9)       /* what each pause waited for */ \
    D(memory_parts, MEMORY_PARTS, 10)    /* the parts of resident_memory */ \
    D(native, NATIVE, 11)                /* sampling of malloc, for native_sites */

/* The three groups that follow cannot grow, because other fields come after them in the events that use them. */
#define GCTAP_GROUP_CYCLE(F, S) \
    F(S, ID, cycle, ) /* the runtime's own number where it has one */ \
    F(S, ENUM, scope, Scope) \
    F(S, TEXT, kind, ) /* in lower case: young, mixed, full, concurrent, remark, mark start... */ \
    F(S, TEXT, cause, ) \
    F(S, ENUM, trigger, Trigger) \
    F(S, FLAG, concurrent, ) /* the cycle works beside the mutators, between its pauses */ \
    F(S, INT, requester_tid, ) \
    F(S, TEXT, requester, ) /* the thread that asked for the cycle; detail "requester" */

#define GCTAP_GROUP_STOPPING(F, S) \
    F(S, NS, time_to_stop, ) \
    F(S, NS, mean_time_to_stop, ) /* of the threads waited for; this and the next four need detail "last_thread" */ \
    F(S, INT, threads_total, ) \
    F(S, INT, threads_waited, ) \
    F(S, INT, last_tid, ) \
    F(S, TEXT, last_thread, )

#define GCTAP_GROUP_MOMENT(F, S) \
    F(S, INT, cycle, ) /* absent at a tick and at exit */ \
    F(S, ENUM, at, Moment) \
    F(S, ENUM, scope, Scope) \
    F(S, TEXT, kind, ) /* the cycle's */

/* The first event of a process. Its time is when this plugin began to watch, which can be long after the
 * process began. */
#define GCTAP_FIELDS_process_start(F, S) \
    F(S, ID, id, ) /* unique within the run, whereas a pid can be reused */ \
    F(S, INT, pid, ) \
    F(S, TEXT, command, ) /* its name, without arguments */ \
    F(S, TEXT, runtime, ) \
    F(S, TEXT, version, ) \
    F(S, TEXT, collector, ) \
    F(S, REAL, processors, )  /* usable: the lesser of its affinity and its CPU quota */ \
    F(S, NS, wall_clock, )    /* when the process began, since 1970 in UTC */ \
    F(S, INT, utc_offset_s, ) /* of local time; kept current in gctap_event.process */ \
    F(S, INT, heap_max_bytes, ) \
    F(S, INT, unobserved_cycles, )       /* cycles that ran before gctap could watch */ \
    F(S, LIST, capabilities, Capability) /* what is not listed cannot be given */ \
    F(S, FLAG, joined_late, ) /* this plugin began to watch after the process had been running or traced for a \
                                 while, so totals such as a thread's allocated_bytes include time that it did \
                                 not see */ \
    F(S, TEXT, title, ) /* its main class, jar, script or module, with no other argument */ \
    F(S, INT, parent_pid, ) \
    F(S, TEXT, file, )        /* the log or recording that it is replayed from */ \
    F(S, NS, clock_origin, )  /* when the process began, on the machine's CLOCK_MONOTONIC */ \
    F(S, INT, memory_limit_bytes, ) /* the lesser of its cgroup's limit and the machine's memory */ \
    F(S, LIST, settings, GcSetting)   /* those of the collector, as they were when gctap began to watch */ \
    F(S, TEXT, unit, )                /* the systemd service or scope that it runs in, outside any container */ \
    F(S, TEXT, container, )           /* the id or name of the container that it runs in */

/* The last event of a process. */
#define GCTAP_FIELDS_process_end(F, S) \
    F(S, ENUM, ending, Ending) \
    F(S, INT, exit_status, ) \
    F(S, INT, signal, ) \
    F(S, TEXT, problem, ) /* why its events end here though it may have run on, as in a recording that is cut off */

/* A hook or detail that this plugin asked for cannot be given. Comes once for each, usually right after
 * process_start; a log may show only at its end what it lacks. */
#define GCTAP_FIELDS_unavailable(F, S) \
    F(S, TEXT, name, ) \
    F(S, TEXT, reason, )

/* A cycle, which is one collection, begins. It can hold several pauses. */
#define GCTAP_FIELDS_cycle_start(F, S) \
    GCTAP_GROUP_CYCLE(F, S)

/* A cycle has ended. Its kind can differ from the one in cycle_start, and then this one is right. */
#define GCTAP_FIELDS_cycle_end(F, S) \
    GCTAP_GROUP_CYCLE(F, S) \
    F(S, SPAN, duration, ) \
    F(S, TEXT, title, ) /* the kind as the collector would print it: "Concurrent Young GC" */ \
    F(S, ENUM, outcome, Outcome) \
    F(S, INT, heap_before_bytes, ) \
    F(S, INT, heap_used_bytes, ) \
    F(S, INT, heap_committed_bytes, ) \
    F(S, LIST, requester_stack, StackFrame) /* of the call or the allocation that started it; detail "stacks" */ \
    F(S, LIST, spaces, Space)          /* the generations after a concurrent cycle */ \
    F(S, FLAG, mixed, )          /* it is local, and also collects old regions that a global cycle has marked */ \
    F(S, INT, heap_goal_bytes, ) /* the size at which the collector meant this cycle to end */ \
    F(S, NS, background_cpu, )   /* of GC threads between its pauses, where there is no cpu_sample */ \
    F(S, INT, root_bytes, )      /* in the stacks and globals that it scanned, where they count towards the goal */

/* The world has stopped, and GC work begins. `scope`, `cause` and `trigger` are the cycle's; `kind` is the pause's. */
#define GCTAP_FIELDS_pause_start(F, S) \
    GCTAP_GROUP_CYCLE(F, S) \
    GCTAP_GROUP_STOPPING(F, S) \
    F(S, FLAG, delayed, ) /* the request had to wait for another collection */ \
    F(S, LIST, spaces, Space) \
    F(S, INT, heap_used_bytes, ) \
    F(S, INT, heap_committed_bytes, ) \
    F(S, INT, allocated_bytes, )        /* since the previous pause; so are the buffer_ and outside_ fields */ \
    F(S, INT, remembered_set, )         /* cards or entries; detail "remembered_set" */ \
    F(S, INT, buffer_count, )           /* thread-local buffers handed out; this and the next four need detail "buffers" */ \
    F(S, INT, buffer_bytes, )           /* the size of those buffers */ \
    F(S, INT, buffer_requested_bytes, ) /* the part of buffer_bytes that objects took */ \
    F(S, INT, outside_count, )          /* objects allocated outside thread-local buffers */ \
    F(S, INT, outside_bytes, )          /* the size of those objects */ \
    F(S, NS, mean_idle, ) /* the mean time that stopped threads sat idle until the world had stopped */

/* GC work has ended. Where a process has several heaps, pauses of different cycles can overlap. */
#define GCTAP_FIELDS_pause_end(F, S) \
    GCTAP_GROUP_CYCLE(F, S) \
    GCTAP_GROUP_STOPPING(F, S) \
    F(S, SPAN, duration, )   /* of the GC work, as the runtime's log times it */ \
    F(S, NS, stopped_from, ) /* when the program began to stop, on the clock of time_ns */ \
    F(S, NS, stopped, )      /* how long it was stopped from then; it may resume after this event's time */ \
    F(S, LIST, spaces, Space) \
    F(S, INT, heap_before_bytes, ) \
    F(S, INT, heap_used_bytes, ) \
    F(S, INT, heap_committed_bytes, ) \
    F(S, NS, gc_cpu, ) /* CPU time of GC threads during the pause; given while some plugin takes cpu_sample */ \
    F(S, FLAG, evacuation_failed, ) \
    F(S, NS, time_to_resume, ) /* from the end of the work until the program ran again */ \
    F(S, NS, mean_idle, )      /* the mean time that stopped threads sat idle until the world had stopped */ \
    F(S, LIST, last_stack, StackFrame) /* of the last thread to stop, if the wait for it was long; detail "stacks" */ \
    F(S, LIST, phases, PausePhase)     /* detail "phases" */ \
    F(S, NS, user_cpu, )   /* of the whole process during the pause, as the runtime's log gives it */ \
    F(S, NS, system_cpu, ) /* likewise */ \
    F(S, NS, real_time, )  /* the time by the clock that the log gives beside those two */ \
    F(S, INT, promoted_bytes, )     /* moved from the nursery to the tenured space */ \
    F(S, INT, tenuring_threshold, ) /* how many collections an object survives before it is promoted */ \
    F(S, INT, freed_objects, ) \
    F(S, NS, cpu_wait, ) /* the part of the stop in which the collector could have run, and had no CPU; this and \
                            the next two need detail "pause_waits" */ \
    F(S, NS, blocked, )  /* the part in which it could not run, as when it waits for I/O */ \
    F(S, INT, major_faults, ) /* page faults that had to read from a disk */ \
    F(S, FLAG, mixed, )            /* as in cycle_end */ \
    F(S, FLAG, degenerated, )      /* a concurrent cycle fell behind, and this pause finishes its work */ \
    F(S, FLAG, in_explicit_call, ) /* it ran within an explicit call, though `trigger` gives another reason */ \
    F(S, INT, soft_references_cleared, ) /* detail "phases" */ \
    F(S, INT, freed_malloc_bytes, )      /* that the freed objects had from malloc */

/* The end of a stop of the world that was not for GC. */
#define GCTAP_FIELDS_stop(F, S) \
    GCTAP_GROUP_STOPPING(F, S) \
    F(S, TEXT, operation, ) \
    F(S, SPAN, duration, ) /* time to stop included */ \
    F(S, NS, time_to_resume, ) /* from the end of the work until the program ran again */ \
    F(S, LIST, last_stack, StackFrame) /* of the last thread to stop, if the wait for it was long; detail "stacks" */ \
    F(S, INT, requester_tid, ) \
    F(S, TEXT, requester, )            /* the thread that asked for the stop; detail "requester" */ \
    F(S, LIST, requester_stack, StackFrame) /* detail "stacks" */

/* The collector held one thread while others ran. Its time is the stall's end, or that of the collector's report. */
#define GCTAP_FIELDS_stall(F, S) \
    F(S, TEXT, kind, ) /* allocation, relocation, pacing, critical section... */ \
    F(S, SPAN, duration, ) \
    F(S, INT, tid, ) \
    F(S, TEXT, thread, ) \
    F(S, LIST, stack, StackFrame) /* of the stalled thread; detail "stacks" */ \
    F(S, TEXT, holder, )     /* the thread whose native critical section held the collection off */ \
    F(S, ENUM, reason, StallReason)

/* At global cycles, at exit, and about once a second while threads allocate. */
#define GCTAP_FIELDS_threads(F, S) \
    GCTAP_GROUP_MOMENT(F, S) \
    F(S, LIST, threads, Thread)

/* At the start and end of every cycle, and at exit. A heap without regions is cut into equal slices. */
#define GCTAP_FIELDS_heap_regions(F, S) \
    GCTAP_GROUP_MOMENT(F, S) \
    F(S, LIST, regions, Region)

/* At the end of a cycle that scanned cards, with that cycle's figures alone. */
#define GCTAP_FIELDS_card_cleaning(F, S) \
    GCTAP_GROUP_MOMENT(F, S) \
    F(S, TEXT, counted, ) /* what `cards` counts: "scanned cards", "dirty cards", "dirty pages" */ \
    F(S, INT, cards, ) \
    F(S, NS, duration, ) /* the workers' sum, where there are workers */ \
    F(S, LIST, workers, CardWorker)

/* Cards cleaned while the program ran, between the cycle before and this one. */
#define GCTAP_FIELDS_card_refinement(F, S) \
    GCTAP_GROUP_MOMENT(F, S) \
    F(S, INT, cards, ) /* by GC threads */ \
    F(S, NS, duration, ) \
    F(S, INT, mutator_cards, ) /* by mutators that were made to help */ \
    F(S, NS, mutator_duration, ) \
    F(S, INT, dirtied_cards, )

/* At the start and end of global cycles, and at exit. */
#define GCTAP_FIELDS_alloc_contexts(F, S) \
    GCTAP_GROUP_MOMENT(F, S) \
    F(S, LIST, contexts, Context)

/* Totals since the process began, which never decrease. Once right after process_start, as the baseline; then at
 * each cycle's end, a concurrent cycle's start, ticks and exit. */
#define GCTAP_FIELDS_cpu_sample(F, S) \
    GCTAP_GROUP_MOMENT(F, S) \
    F(S, SPAN, gc_cpu, ) \
    F(S, SPAN, mutator_cpu, ) /* all the rest of the process */ \
    F(S, NS, throttled, )     /* by the cgroup's CPU quota; given at ticks and exit */ \
    F(S, REAL, processors, )  /* usable now; given at ticks and exit */

/* At the start and end of every cycle. Each region and thread is counted under one node. */
#define GCTAP_FIELDS_numa_placement(F, S) \
    GCTAP_GROUP_MOMENT(F, S) \
    F(S, LIST, nodes, Node) \
    F(S, NS, age, )      /* the time between this moment and the sample of placement */ \
    F(S, TEXT, problem, ) /* why regions are unknown, if the kernel refused to say */

/* Time passes: at each multiple of every period that some plugin asked for. */
#define GCTAP_FIELDS_tick(F, S) \
    F(S, INT, utc_offset_s, )

/* Something was dropped, so figures that depend on it are incomplete. */
#define GCTAP_FIELDS_lost(F, S) \
    F(S, ENUM, what, Loss) \
    F(S, ID, count, ) \
    F(S, TEXT, where, )

/* A third party's hook. Subscribe to its name, which holds a dot ("org.example.sweep"), or to "custom" for all. */
#define GCTAP_FIELDS_custom(F, S) \
    F(S, TEXT, name, ) \
    F(S, LIST, items, Item)

/* A part of this instance's output opens or closes: write a header or a footer. The first opens before
 * process_start and the last closes after process_end. An instance for the whole run gets no process here. */
#define GCTAP_FIELDS_output_open(F, S) \
    F(S, ID, part, ) /* from 0 */

/* A part of this instance's output closes; see output_open. */
#define GCTAP_FIELDS_output_close(F, S) \
    F(S, FLAG, last, )

/* Sampled allocations of one class, by one stack and thread. Over many events, `bytes` and `objects` add up to an
 * unbiased estimate of all that the process allocated. It needs detail "sampling". */
#define GCTAP_FIELDS_allocation_sample(F, S) \
    F(S, TEXT, object_class, ) /* as source code writes it: "byte[]" */ \
    F(S, ID, bytes, )          /* that these samples stand for */ \
    F(S, REAL, objects, )      /* that these samples stand for */ \
    F(S, INT, object_bytes, )  /* the size of the largest sampled object */ \
    F(S, FLAG, large, )        /* the collector treats these objects as large ones */ \
    F(S, INT, tid, ) \
    F(S, TEXT, thread, ) \
    F(S, LIST, stack, StackFrame)

/* Of the objects allocated since sampling began, those that have survived a collection and are still alive, by site.
 * Each event replaces the one before. They come after collections, a few times a second at most, and at exit. It
 * needs detail "sampling". */
#define GCTAP_FIELDS_survivors(F, S) \
    F(S, LIST, sites, AllocationSite) /* the largest ones */ \
    F(S, ID, bytes, )       /* of all sites, listed or not */

/* Memory outside the heap, and work that the collector has left to others. It comes at the end of cycles where the
 * runtime reports it then, and about once a second while it changes. */
#define GCTAP_FIELDS_memory_use(F, S) \
    F(S, INT, cycle, ) /* absent between cycles */ \
    F(S, INT, metadata_bytes, )       /* in use for classes, as in HotSpot's metaspace */ \
    F(S, INT, metadata_limit_bytes, ) /* absent if there is none */ \
    F(S, INT, classes, )              /* loaded, and not unloaded */ \
    F(S, INT, direct_bytes, )         /* in buffers outside the heap, which are freed when their objects are */ \
    F(S, INT, direct_limit_bytes, ) \
    F(S, INT, pending_finalizers, ) /* objects that wait for their finalizer to run */ \
    F(S, INT, metadata_committed_bytes, ) /* taken from the system for classes, whether in use or not */

/* Memory has run out. If that turns out to be fatal only later, a second event says so. */
#define GCTAP_FIELDS_out_of_memory(F, S) \
    F(S, ENUM, memory, MemoryKind) \
    F(S, TEXT, message, ) /* the runtime's own */ \
    F(S, FLAG, fatal, )   /* it ended the thread or the process */ \
    F(S, INT, tid, ) \
    F(S, TEXT, thread, ) \
    F(S, LIST, stack, StackFrame) /* of the allocation that failed; detail "stacks" */

/* The process's memory as the kernel counts it. It comes four times a second at first, then once a second, and at
 * exit, when it is the last reading. */
#define GCTAP_FIELDS_resident_memory(F, S) \
    F(S, ENUM, at, Moment) \
    F(S, ID, resident_bytes, ) \
    F(S, INT, peak_resident_bytes, ) \
    F(S, INT, proportional_bytes, ) /* with each page that it shares with its forks divided among them; detail \
                                       "memory_parts" */ \
    F(S, INT, file_bytes, )         /* the resident bytes of mapped files, which the kernel can take back */ \
    F(S, INT, swapped_bytes, ) \
    F(S, INT, limit_bytes, )        /* the tightest of its cgroup and those above it; absent if there is none */ \
    F(S, INT, charged_bytes, )      /* what counts against that limit and cannot be taken back, of all processes */ \
    F(S, INT, threads, ) \
    F(S, LIST, parts, ResidentPart) /* they add up to resident_bytes; detail "memory_parts", and only as often as \
                                       their cost allows */ \
    F(S, TEXT, pool, )              /* with the parts: the commonest name of its threads, with * for numbers */ \
    F(S, INT, pool_threads, ) \
    F(S, TEXT, problem, )           /* why there are no parts, or why some are counted as other */

/* Sampled allocations outside the collected heap that have not been freed, by site. Each event replaces the one
 * before. It needs detail "native". */
#define GCTAP_FIELDS_native_sites(F, S) \
    F(S, LIST, sites, AllocationSite) /* the largest ones */ \
    F(S, ID, bytes, )                 /* of all sites, listed or not */

/* The code that started the threads that are alive, of those that began since it was first asked for. `objects` counts
 * the threads, and `bytes` is absent. Each event replaces the one before. It needs detail "stacks". */
#define GCTAP_FIELDS_thread_sites(F, S) \
    F(S, LIST, sites, AllocationSite)

/* The program has changed some settings of its collector. */
#define GCTAP_FIELDS_settings_changed(F, S) \
    F(S, LIST, settings, GcSetting)

/* What a dump of the process's heap showed: one that `gctap heap` took, or that the runtime wrote as memory ran out. */
#define GCTAP_FIELDS_heap_holders(F, S) \
    F(S, LIST, holders, Holder) /* the largest ones, largest first */ \
    F(S, ID, reachable_bytes, ) /* absent if the holders are estimated from a flight recording's samples */ \
    F(S, TEXT, file, ) /* the dump, if it was kept */

/* What follows makes the C declarations: gctap_pause_end, GCTAP_HOOK_PAUSE_END, GCTAP_SCOPE_LOCAL and so on. */

#define GCTAP_C_ID(name) int64_t name
#define GCTAP_C_INT(name) int64_t name
#define GCTAP_C_REAL(name) double name
#define GCTAP_C_SPAN(name) int64_t name##_ns
#define GCTAP_C_NS(name) int64_t name##_ns
#define GCTAP_C_FLAG(name) int64_t name
#define GCTAP_C_ENUM(name) int64_t name
#define GCTAP_C_TEXT(name) const char* name
#define GCTAP_C_LIST(name) gctap_list name
#define GCTAP_C_FIELD(S, KIND, name, type) GCTAP_C_##KIND(name) GCTAP_SLOT;

#define GCTAP_C_VALUE(CONSTANT, name, number) CONSTANT = (number),
#define GCTAP_C_VALUES(Type) enum { GCTAP_VALUES_##Type(GCTAP_C_VALUE) };
#define GCTAP_C_HOOK(name, Class, CONSTANT, number) GCTAP_HOOK_##CONSTANT = (number),
#define GCTAP_C_DETAIL(name, CONSTANT, number) GCTAP_DETAIL_##CONSTANT = (number),
#define GCTAP_C_CHECK_SLOTS(name) \
    GCTAP_STATIC_ASSERT(sizeof(gctap_##name) - offsetof(gctap_##name, present) <= 8 + 8 * GCTAP_MAX_SLOTS, \
                        #name " has more than 63 slots, which is all that one presence word can mark");
#define GCTAP_C_RECORD(name, Class) \
    typedef struct gctap_##name { \
        uint64_t present GCTAP_SLOT; \
        GCTAP_FIELDS_##name(GCTAP_C_FIELD, ) \
    } gctap_##name; \
    GCTAP_C_CHECK_SLOTS(name)
#define GCTAP_C_EVENT(name, Class, CONSTANT, number) \
    typedef struct gctap_##name { \
        gctap_event event; \
        uint64_t present GCTAP_SLOT; \
        GCTAP_FIELDS_##name(GCTAP_C_FIELD, ) \
    } gctap_##name; \
    GCTAP_C_CHECK_SLOTS(name) \
    GCTAP_STATIC_ASSERT((number) < 64, "the number of hook " #name " does not fit the ring's word of hooks");
#define GCTAP_C_CHECK_DETAIL(name, CONSTANT, number) \
    GCTAP_STATIC_ASSERT((number) < 64, "the number of detail " #name " does not fit the ring's word of details");

GCTAP_ENUMS(GCTAP_C_VALUES)
enum { GCTAP_HOOKS(GCTAP_C_HOOK) };
enum { GCTAP_DETAILS(GCTAP_C_DETAIL) };
GCTAP_DETAILS(GCTAP_C_CHECK_DETAIL)
GCTAP_RECORDS(GCTAP_C_RECORD)
GCTAP_HOOKS(GCTAP_C_EVENT)

/* clang-format on */

#endif
