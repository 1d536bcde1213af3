/* A Node addon. Each isolate, the main thread's or a worker's, has a heap of its own and collects on its own thread,
 * so nothing here takes a lock. */
#include "probe.h"

#include <pthread.h>
#include <stdio.h>

#include "snapshots.h"

enum { MOST_SPACES = 24, MOST_ISOLATES = 4096, PAGE_BYTES = 256 * 1024 };
enum { SLOT_FREE, SLOT_TAKEN, SLOT_LISTED };

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_SEQ_CST)
#define STORE(word, value) __atomic_store_n(&(word), (value), __ATOMIC_SEQ_CST)
#define ADD(word, value) __atomic_add_fetch(&(word), (value), __ATOMIC_SEQ_CST)

typedef struct heap_size {
    int64_t used, committed;
} heap_size;

typedef struct heap_reading {
    size_t count;
    gctap_space spaces[MOST_SPACES];
    int64_t used;
    int64_t tenured; /* the part of `used` outside the nursery */
    int64_t committed;
    int64_t young_room; /* that is left in the new space */
} heap_reading;

typedef struct isolate_state {
    /* Other threads read these. */
    int slot;
    int tid;
    int64_t id;
    int64_t allocated;
    char name[24];
    heap_size after_pause;
    int64_t external;
    int64_t cpu_counted; /* in a pause, the CPU time of its thread up to which gc_cpu holds it; else 0 */

    void* isolate;
    int64_t allocated_at_pause, external_read_at;
    int roles[MOST_SPACES]; /* 0 until looked up */
    int listed[MOST_SPACES];
    int64_t used_after[MOST_SPACES]; /* at the last reading */
    heap_size fullest_other;         /* as this pause began */
    int depth;                       /* another callback may start a collection inside ours */
    int marking;
    probe_cycle marking_cycle, cycle;
    int64_t marking_began, began, used_before;
    int64_t tenured_before, tenured_after_full;
    int last_was_for_buffers;
    size_t first_limit; /* of its heap */
    node_sampler sampler;
    probe_stopwatch watch;
    int64_t helpers_cpu; /* as this pause began, if they were read; else 0 */
} isolate_state;

v8_api v8;

static struct {
    int tried;
    isolate_state* isolates[MOST_ISOLATES]; /* each is mapped when it is first needed, and stays */
    int slots_used;
    int64_t isolate_ids, cycle_ids;
    int64_t threads_listed_at;
    probe_helpers helpers;
    int collecting; /* pauses and marking phases under way */
    int64_t helpers_seen, gc_cpu;
    int64_t unread_ns; /* the length of the pauses since the helpers were last read */
    int has_oom_details;
    v8_oom_handler* oom_handler;
    void (*set_oom_handler)(void* isolate, v8_oom_handler*);
} node;

static int role_of(const char* space) {
    if (strncmp(space, "new_", 4) == 0) return GCTAP_SPACE_NURSERY;
    return strstr(space, "large_object") != NULL ? GCTAP_SPACE_LARGE : GCTAP_SPACE_TENURED;
}

/* Returns the bytes allocated since the last reading. */
static int64_t read_heap(isolate_state* state, heap_reading* heap) {
    int64_t grown = 0;
    heap->count = 0;
    heap->used = heap->tenured = heap->committed = heap->young_room = 0;
    const size_t count = v8.space_count(state->isolate);
    for (size_t i = 0; i < count && i < MOST_SPACES; i++) {
        v8_space given;
        if (!v8.space(state->isolate, &given, i)) continue;
        const int64_t used = (int64_t)given.used;
        /* Sweeping shrinks the old spaces between pauses, which must not hide allocation in others. */
        if (used > state->used_after[i]) grown += used - state->used_after[i];
        state->used_after[i] = used;
        if (state->roles[i] == 0) {
            state->roles[i] = role_of(given.name);
            state->listed[i] = state->roles[i] == GCTAP_SPACE_NURSERY;
        }
        /* Several spaces stay empty for good. One that has held something is listed from then on. */
        state->listed[i] |= given.size > 0;
        if (!state->listed[i]) continue;
        gctap_space* space = &heap->spaces[heap->count++];
        space->present = 0;
        GCTAP_SET(space, name, given.name);
        GCTAP_SET(space, role, state->roles[i]);
        GCTAP_SET(space, used_bytes, used);
        GCTAP_SET(space, committed_bytes, (int64_t)given.size);
        heap->used += used;
        if (state->roles[i] != GCTAP_SPACE_NURSERY) heap->tenured += used;
        if (strcmp(given.name, "new_space") == 0) heap->young_room = (int64_t)given.available;
        heap->committed += (int64_t)given.size;
    }
    return grown;
}

static void share_heap(isolate_state* state, int64_t used, int64_t committed) {
    if (probe_source.ring != NULL) ADD(probe_source.ring->shared[NODE_HEAPS_USED], used - state->after_pause.used);
    STORE(state->after_pause.used, used);
    STORE(state->after_pause.committed, committed);
}

static heap_size fuller(heap_size one, int64_t used, int64_t committed) {
    return used >= one.used ? (heap_size){used, committed} : one;
}

/* Each heap has the limit to itself, so the process's figure, which is held against that limit, is the fullest's. */
static heap_size fullest_other_heap(const isolate_state* state) {
    heap_size fullest = {0, 0};
    for (int i = 0; i < LOAD(node.slots_used); i++) {
        const isolate_state* other = node.isolates[i];
        if (other != state && LOAD(other->slot) == SLOT_LISTED)
            fullest = fuller(fullest, LOAD(other->after_pause.used), LOAD(other->after_pause.committed));
    }
    return fullest;
}

/* V8's helper threads also compile, so their time is GC time only as far as some isolate was collecting or marking.
 * Counts it up to now, and returns their total. */
static int64_t count_helpers(void) {
    if (!probe_wants(GCTAP_HOOK_CPU_SAMPLE)) return 0;
    const int64_t total = probe_helpers_cpu(&node.helpers);
    const int64_t most = __atomic_exchange_n(&node.unread_ns, 0, __ATOMIC_SEQ_CST) * node.helpers.count;
    int64_t seen;
    while ((seen = LOAD(node.helpers_seen)) < total && !__sync_bool_compare_and_swap(&node.helpers_seen, seen, total)) {
    }
    const int64_t more = seen > 0 && seen < total ? total - seen : 0;
    ADD(node.gc_cpu, LOAD(node.collecting) > 0 || more < most ? more : most);
    return total;
}

/* Pauses that are under way in other threads would else count as the mutators' time until they end. */
static void count_other_pauses(void) {
    for (int i = 0; i < LOAD(node.slots_used); i++) {
        isolate_state* other = node.isolates[i];
        const int64_t counted = LOAD(other->cpu_counted);
        const int64_t cpu = counted > 0 ? probe_thread_cpu(other->tid) : 0;
        if (cpu > counted && __sync_bool_compare_and_swap(&other->cpu_counted, counted, cpu)) {
            ADD(node.gc_cpu, cpu - counted);
        }
    }
}

static void start_timing(isolate_state* state, int64_t now) {
    state->helpers_cpu = 0;
    if (probe_wants(GCTAP_HOOK_CPU_SAMPLE)) {
        probe_stopwatch_start(&state->watch, now, state->tid);
        if (state->watch.read_at == now) state->helpers_cpu = count_helpers();
        STORE(state->cpu_counted, state->watch.thread_at_start);
    }
    ADD(node.collecting, 1);
}

static void stop_timing(isolate_state* state, gctap_pause_end* pause) {
    const int64_t now = pause->event.time_ns;
    const int64_t counted = __atomic_exchange_n(&state->cpu_counted, 0, __ATOMIC_SEQ_CST);
    if (counted > 0) {
        const int64_t own = probe_stopwatch_stop(&state->watch, state->began, now);
        ADD(node.gc_cpu, own - (counted - state->watch.thread_at_start));
        if (state->helpers_cpu > 0 || state->watch.read_at == now || state->cycle.concurrent) {
            const int64_t helpers = count_helpers() - state->helpers_cpu;
            if (state->helpers_cpu > 0 && helpers >= 0) GCTAP_SET(pause, gc_cpu_ns, own + helpers);
            count_other_pauses();
            probe_stopwatch_read(&state->watch, now);
        } else {
            ADD(node.unread_ns, now - state->began);
        }
        probe_publish_cpu(now, probe_stopwatch_process(&state->watch, now), LOAD(node.gc_cpu));
    }
    ADD(node.collecting, state->cycle.concurrent ? -2 : -1);
}

static void describe_thread(gctap_thread* thread, const isolate_state* state) {
    GCTAP_SET(thread, id, state->id);
    GCTAP_SET(thread, tid, state->tid);
    GCTAP_SET(thread, name, state->name);
    GCTAP_SET(thread, role, GCTAP_THREAD_MUTATOR);
    GCTAP_SET(thread, allocated_bytes, LOAD(state->allocated));
}

static void publish_threads(int64_t time, const probe_cycle* cycle, int at, const isolate_state* ending) {
    const int slots = LOAD(node.slots_used);
    /* With a copy of each name, as a slot can change hands while the event is being measured and written. */
    const size_t room = (size_t)slots + (size_t)node.helpers.count + 1;
    gctap_thread* threads = calloc(room, sizeof *threads + sizeof ending->name);
    if (threads == NULL) return;
    char* names = (char*)(threads + room);
    probe_list_helpers(&node.helpers, threads);
    size_t count = (size_t)node.helpers.count;
    for (int i = 0; i < slots; i++) {
        const isolate_state* state = node.isolates[i];
        if (state != ending && LOAD(state->slot) != SLOT_LISTED) continue;
        describe_thread(&threads[count], state);
        threads[count].name = memcpy(names + count * sizeof state->name, state->name, sizeof state->name - 1);
        if (state == ending && at != GCTAP_AT_EXIT) GCTAP_SET(&threads[count], ended, 1);
        count++;
    }
    gctap_threads event;
    PROBE_BEGIN_MOMENT(&event, GCTAP_HOOK_THREADS, time, cycle, at);
    GCTAP_SET_LIST(&event, threads, threads, count);
    probe_publish(&event.event);
    free(threads);
    STORE(node.threads_listed_at, time);
}

static void publish_contexts(int64_t time, const probe_cycle* cycle, int at, const isolate_state* state,
                             const heap_reading* heap) {
    gctap_context contexts[MOST_SPACES];
    char names[MOST_SPACES][80];
    size_t count = 0;
    for (size_t i = 0; i < heap->count; i++) {
        const gctap_space* space = &heap->spaces[i];
        if (space->committed_bytes == 0) continue;
        gctap_context* context = &contexts[count++];
        context->present = 0;
        snprintf(names[i], sizeof names[i], state->id == 0 ? "%s" : "%s (%s)", space->name, state->name);
        GCTAP_SET(context, name, names[i]);
        GCTAP_SET(context, mutators, 1);
        GCTAP_SET(context, used_bytes, space->used_bytes);
        /* Each large object has a page of its own size. */
        if (strstr(space->name, "large_object") != NULL) continue;
        GCTAP_SET(context, regions, (space->committed_bytes + PAGE_BYTES - 1) / PAGE_BYTES);
    }
    gctap_alloc_contexts event;
    PROBE_BEGIN_MOMENT(&event, GCTAP_HOOK_ALLOC_CONTEXTS, time, cycle, at);
    GCTAP_SET_LIST(&event, contexts, contexts, count);
    probe_publish(&event.event);
}

/* What is reported at the start and the end of a cycle. */
static void publish_moment(int64_t time, const probe_cycle* cycle, int at, const isolate_state* state,
                           const heap_reading* heap) {
    /* Without regions, this asks gctap to place the threads alone. */
    gctap_heap_regions regions;
    PROBE_BEGIN_MOMENT(&regions, GCTAP_HOOK_HEAP_REGIONS, time, cycle, at);
    probe_publish(&regions.event);

    const int due = cycle->scope == GCTAP_SCOPE_GLOBAL || probe_wants_detail(GCTAP_DETAIL_LOCAL_CYCLES);
    if (due && probe_wants(GCTAP_HOOK_ALLOC_CONTEXTS)) publish_contexts(time, cycle, at, state, heap);
    if (!probe_wants(GCTAP_HOOK_THREADS)) return;
    if (due) {
        publish_threads(time, cycle, at, NULL);
    } else if (time - LOAD(node.threads_listed_at) > 1000000000) {
        publish_threads(time, NULL, GCTAP_AT_TICK, NULL);
    }
}

static void note_flags(probe_cycle* cycle, int flags) {
    if (node_takes_snapshot(cycle->requester_tid)) {
        cycle->cause = "heap snapshot";
        cycle->trigger = GCTAP_TRIGGER_TOOL;
    } else if (flags & V8_FORCED) {
        cycle->cause = "forced";
        cycle->trigger = GCTAP_TRIGGER_PROGRAM;
    } else if (flags & V8_ALL_AVAILABLE) {
        cycle->cause = "all available garbage";
    } else if (flags & V8_EXTERNAL_MEMORY) {
        cycle->cause = "external memory";
        cycle->trigger = GCTAP_TRIGGER_EXTERNAL_MEMORY;
    }
}

static int64_t external_bytes(void* isolate) {
    v8_heap heap;
    v8.heap(isolate, &heap);
    return (int64_t)heap.external;
}

enum { LEAST_BUFFER_BYTES = 16 << 20 };

/* V8 also collects the young generation when the buffers that it holds come to twice a semi-space's usual size, and
 * does not tell its callbacks that. Nothing else has it collect a new space that is less than half full. */
static int is_for_buffers(const isolate_state* state, const heap_reading* heap) {
    return heap->young_room > heap->used - heap->tenured && external_bytes(state->isolate) >= LEAST_BUFFER_BYTES;
}

/* The limit at which V8 begins to mark counts buffers too. It is never this near to the old generation's last size. */
static int marked_for_buffers(const isolate_state* state, const heap_reading* heap) {
    enum { LEAST_STEP_BYTES = 1 << 20 };
    return state->last_was_for_buffers && heap->tenured < state->tenured_after_full + LEAST_STEP_BYTES &&
           external_bytes(state->isolate) >= LEAST_BUFFER_BYTES;
}

static void publish_external(isolate_state* state, int64_t now) {
    enum { PERIOD_NS = 200000000 };
    /* These cycles can be the last before the program idles, and they follow a change in its buffers. */
    const int is_due = now - state->external_read_at >= PERIOD_NS || state->cycle.scope == GCTAP_SCOPE_GLOBAL ||
                       state->cycle.trigger == GCTAP_TRIGGER_EXTERNAL_MEMORY;
    if (!probe_wants(GCTAP_HOOK_MEMORY_USE) || !is_due) return;
    state->external_read_at = now;
    STORE(state->external, external_bytes(state->isolate));
    int64_t all = 0;
    for (int i = 0; i < LOAD(node.slots_used); i++) {
        if (LOAD(node.isolates[i]->slot) == SLOT_LISTED) all += LOAD(node.isolates[i]->external);
    }
    gctap_memory_use use;
    GCTAP_BEGIN(&use, GCTAP_HOOK_MEMORY_USE, now);
    GCTAP_SET(&use, direct_bytes, all);
    probe_publish(&use.event);
}

/* V8 tells callbacks less than its log: not whether an allocation failed, for one. */
static probe_cycle new_cycle(const isolate_state* state, int type, int flags) {
    probe_cycle cycle = {ADD(node.cycle_ids, 1), GCTAP_SCOPE_GLOBAL, "full"};
    cycle.requester_tid = state->tid;
    cycle.requester = state->name;
    if (type & V8_YOUNG) {
        cycle.scope = GCTAP_SCOPE_LOCAL;
        cycle.kind = "young";
        cycle.cause = "new space filled";
        cycle.trigger = GCTAP_TRIGGER_ALLOCATION;
    } else if (type == V8_MARKING_STARTS) {
        cycle.kind = "concurrent";
        cycle.cause = "incremental marking";
        cycle.trigger = GCTAP_TRIGGER_HEURISTIC;
        cycle.concurrent = 1;
    }
    note_flags(&cycle, flags);
    return cycle;
}

static void start_marking(isolate_state* state, int flags) {
    heap_reading heap;
    ADD(state->allocated, read_heap(state, &heap));
    state->marking = 1;
    state->marking_cycle = new_cycle(state, V8_MARKING_STARTS, flags);
    count_helpers();
    ADD(node.collecting, 1);
    state->marking_began = gctap_now();
    probe_publish_cpu(state->marking_began, probe_clock(CLOCK_PROCESS_CPUTIME_ID), LOAD(node.gc_cpu));
    probe_start_cycle(&state->marking_cycle, state->marking_began);
    publish_moment(state->marking_began, &state->marking_cycle, GCTAP_AT_START, state, &heap);
}

static void start_pause(isolate_state* state, int type, int flags) {
    heap_reading heap;
    ADD(state->allocated, read_heap(state, &heap));
    state->fullest_other = fullest_other_heap(state);
    const heap_size fullest = fuller(state->fullest_other, heap.used, heap.committed);
    state->used_before = fullest.used;
    state->tenured_before = heap.tenured;
    const int ends_marking = state->marking && type == V8_MARK_COMPACT;
    if (ends_marking) {
        state->cycle = state->marking_cycle;
        state->cycle.kind = "full";
        note_flags(&state->cycle, marked_for_buffers(state, &heap) ? flags | V8_EXTERNAL_MEMORY : flags);
    } else {
        const int for_buffers = (type & V8_YOUNG) && is_for_buffers(state, &heap);
        state->cycle = new_cycle(state, type, for_buffers ? flags | V8_EXTERNAL_MEMORY : flags);
    }
    state->began = gctap_now();
    start_timing(state, state->began);
    if (!ends_marking) {
        probe_start_cycle(&state->cycle, state->began);
        publish_moment(state->began, &state->cycle, GCTAP_AT_START, state, &heap);
    }
    gctap_pause_start pause;
    PROBE_BEGIN_CYCLE(&pause, GCTAP_HOOK_PAUSE_START, state->began, &state->cycle);
    GCTAP_SET_LIST(&pause, spaces, heap.spaces, heap.count);
    GCTAP_SET(&pause, heap_used_bytes, fullest.used);
    GCTAP_SET(&pause, heap_committed_bytes, fullest.committed);
    GCTAP_SET(&pause, allocated_bytes, state->allocated - state->allocated_at_pause);
    state->allocated_at_pause = state->allocated;
    probe_publish(&pause.event);
}

static void end_pause(isolate_state* state) {
    const int64_t now = gctap_now();
    gctap_pause_end pause;
    PROBE_BEGIN_CYCLE(&pause, GCTAP_HOOK_PAUSE_END, now, &state->cycle);
    stop_timing(state, &pause);

    heap_reading heap;
    read_heap(state, &heap);
    GCTAP_SET(&pause, duration_ns, now - state->began);
    GCTAP_SET_LIST(&pause, spaces, heap.spaces, heap.count);
    const heap_size fullest = fuller(state->fullest_other, heap.used, heap.committed);
    GCTAP_SET(&pause, heap_before_bytes, state->used_before);
    GCTAP_SET(&pause, heap_used_bytes, fullest.used);
    GCTAP_SET(&pause, heap_committed_bytes, fullest.committed);
    if (state->cycle.scope == GCTAP_SCOPE_LOCAL && heap.tenured >= state->tenured_before) {
        GCTAP_SET(&pause, promoted_bytes, heap.tenured - state->tenured_before);
    }
    probe_publish(&pause.event);
    share_heap(state, heap.used, heap.committed);
    if (state->cycle.trigger == GCTAP_TRIGGER_PROGRAM)
        node_send_stack(state->sampler.env, state->isolate, state->cycle.id);

    if (state->cycle.concurrent) {
        state->cycle.kind = state->marking_cycle.kind;
        state->began = state->marking_began;
        state->marking = 0;
    }
    publish_moment(now, &state->cycle, GCTAP_AT_END, state, &heap);
    probe_end_cycle(&state->cycle, state->began, now, &pause);
    publish_external(state, now);
    if (state->cycle.scope == GCTAP_SCOPE_GLOBAL) state->tenured_after_full = heap.tenured;
    state->last_was_for_buffers = state->cycle.trigger == GCTAP_TRIGGER_EXTERNAL_MEMORY;
}

static void read_samples(isolate_state* state, int moment) {
    if (!node_reading_is_due(&state->sampler, moment)) return;
    heap_reading heap;
    ADD(state->allocated, read_heap(state, &heap));
    node_read_samples(&state->sampler, moment);
}

static void on_prologue(void* isolate, int type, int flags, void* data) {
    (void)isolate;
    isolate_state* state = data;
    if (probe_source.ring == NULL) return;
    if (type != V8_MARKING_STARTS) {
        if (state->depth++ > 0) return;
        read_samples(state, type & V8_YOUNG ? NODE_BEFORE_YOUNG : NODE_BEFORE_FULL);
        start_pause(state, type, flags);
    } else if (!state->marking && state->depth == 0) {
        start_marking(state, flags);
    }
}

static void on_epilogue(void* isolate, int type, int flags, void* data) {
    (void)isolate;
    isolate_state* state = data;
    if (state->depth == 1) {
        /* Node 18 gives the flags only now. */
        note_flags(&state->cycle, flags);
        end_pause(state);
        if (type == V8_MARK_COMPACT) read_samples(state, NODE_AFTER_FULL);
        node_follow_demand(&state->sampler);
    }
    if (state->depth > 0) state->depth--;
}

static void publish_out_of_memory(int memory, const char* message) {
    gctap_out_of_memory event;
    GCTAP_BEGIN(&event, GCTAP_HOOK_OUT_OF_MEMORY, gctap_now());
    GCTAP_SET(&event, memory, memory);
    if (message != NULL) GCTAP_SET(&event, message, message);
    GCTAP_SET(&event, fatal, 1);
    GCTAP_SET(&event, tid, probe_tid());
    for (int i = 0; i < LOAD(node.slots_used); i++) {
        const isolate_state* state = node.isolates[i];
        if (LOAD(state->slot) == SLOT_LISTED && state->tid == event.tid) GCTAP_SET(&event, thread, state->name);
    }
    probe_publish(&event.event);
}

static size_t limit_of(void* isolate) {
    v8_heap heap;
    v8.heap(isolate, &heap);
    return heap.limit;
}

/* It is a cleanup hook, which runs while Node-API still works, and a hook for the exit, which process.exit() runs too.
 * The slot can have changed hands between the two. */
static void on_exit_of_thread(void* data) {
    isolate_state* state = data;
    if (LOAD(state->slot) != SLOT_LISTED || state->tid != probe_tid()) return;
    /* When a worker's heap is full, Node raises its limit a little, and ends the worker. */
    if (state->id != 0 && limit_of(state->isolate) > state->first_limit)
        publish_out_of_memory(GCTAP_MEMORY_HEAP, "ERR_WORKER_OUT_OF_MEMORY");
    v8.remove_prologue(state->isolate, on_prologue, state);
    v8.remove_epilogue(state->isolate, on_epilogue, state);
    read_samples(state, state->id == 0 ? NODE_AT_EXIT : NODE_AT_WORKER_EXIT);
    node_stop_sampling(&state->sampler);
    heap_reading heap;
    ADD(state->allocated, read_heap(state, &heap));
    share_heap(state, 0, 0);
    /* Before the time is read, so that no later list holds this thread. */
    STORE(state->slot, SLOT_TAKEN);
    const int64_t now = gctap_now();
    if (state->marking) {
        ADD(node.collecting, -1);
        probe_end_cycle(&state->marking_cycle, state->marking_began, now, NULL);
    }
    if (state->id == 0) publish_contexts(now, NULL, GCTAP_AT_EXIT, state, &heap);
    publish_threads(now, NULL, state->id == 0 ? GCTAP_AT_EXIT : GCTAP_AT_TICK, state);
    /* V8 keeps the main thread's callback for the limit of its heap, which points into the slot. */
    if (state->id != 0) STORE(state->slot, SLOT_FREE);
}

/* Only an addon can fork and go on in V8, and that child has lost V8's threads. */
static void leave_parent(void) { gctap_disconnect(&probe_source); }

/* V8 calls this when it has given up on an allocation. Node's own handler then prints its message and aborts. */
static void on_out_of_memory(const char* location, const void* details) {
    const int of_heap = node.has_oom_details ? *(const _Bool*)details : ((uintptr_t)details & 0xff) != 0;
    publish_out_of_memory(of_heap ? GCTAP_MEMORY_HEAP : GCTAP_MEMORY_NATIVE, location);
    node.oom_handler(location, details);
}

/* In Node 18, the handler's second argument is a flag that says whether it is the heap that is full. */
static void find_oom_handler(void) {
    node.has_oom_details =
        PROBE_FIND(node.oom_handler, RTLD_DEFAULT, "_ZN4node15OOMErrorHandlerEPKcRKN2v810OOMDetailsE");
    if (!node.has_oom_details && !PROBE_FIND(node.oom_handler, RTLD_DEFAULT, "_ZN4node15OOMErrorHandlerEPKcb")) return;
    (void)PROBE_FIND(node.set_oom_handler, RTLD_DEFAULT,
                     node.has_oom_details ? "_ZN2v87Isolate18SetOOMErrorHandlerEPFvPKcRKNS_10OOMDetailsEE"
                                          : "_ZN2v87Isolate18SetOOMErrorHandlerEPFvPKcbE");
}

static void start_process(void* env, void* exports) {
#define V8_FIND(result, name, parameters, symbol) PROBE_FIND(v8.name, RTLD_DEFAULT, symbol)&&
    if (!probe_enabled("node") || !(V8_FUNCTIONS(V8_FIND) 1)) return;
    if (!probe_connect("node")) return;
    pthread_atfork(NULL, NULL, leave_parent);
    /* Before Node 22 the helpers have no names. They are started right after the thread for delayed tasks. */
    probe_find_helpers(&node.helpers, "", 2, node_pool_threads(env, exports));
    find_oom_handler();
    node_announce(env, exports, node.set_oom_handler != NULL);
    probe_announce_helpers(&node.helpers);
}

static isolate_state* slot_at(int index) {
    isolate_state* made = LOAD(node.isolates[index]) == NULL ? probe_map(sizeof *made) : NULL;
    if (made != NULL && !__sync_bool_compare_and_swap(&node.isolates[index], NULL, made)) munmap(made, sizeof *made);
    return LOAD(node.isolates[index]);
}

static isolate_state* take_slot(void) {
    for (int i = 0; i < MOST_ISOLATES; i++) {
        isolate_state* state = slot_at(i);
        if (state == NULL) return NULL;
        if (!__sync_bool_compare_and_swap(&state->slot, SLOT_FREE, SLOT_TAKEN)) continue;
        for (int used; (used = LOAD(node.slots_used)) <= i;)
            __sync_bool_compare_and_swap(&node.slots_used, used, i + 1);
        *state = (isolate_state){SLOT_TAKEN};
        return state;
    }
    return NULL;
}

/* Node calls this on each thread that loads the addon, and first on the main one. */
PROBE_EXPORT void* napi_register_module_v1(void* env, void* exports) {
    if (ADD(node.tried, 1) == 1) start_process(env, exports);
    if (probe_source.ring == NULL) return exports;
    void* isolate = v8.isolate();
    for (int i = 0; i < LOAD(node.slots_used); i++) {
        if (LOAD(node.isolates[i]->slot) == SLOT_LISTED && node.isolates[i]->isolate == isolate) return exports;
    }
    void* environment = v8.environment(v8.context(isolate));
    isolate_state* state = environment != NULL ? take_slot() : NULL;
    if (state == NULL) return exports;
    state->isolate = isolate;
    state->id = ADD(node.isolate_ids, 1) - 1;
    state->tid = probe_tid();
    state->first_limit = limit_of(isolate);
    snprintf(state->name, sizeof state->name, state->id == 0 ? "main" : "worker %d", (int)state->id);
    heap_reading heap;
    state->allocated = state->allocated_at_pause = read_heap(state, &heap);
    share_heap(state, heap.used, heap.committed);
    STORE(state->slot, SLOT_LISTED);
    v8.at_exit(environment, on_exit_of_thread, state);
    v8.at_cleanup(env, on_exit_of_thread, state);
    v8.add_prologue(isolate, on_prologue, state, V8_YOUNG | V8_MARK_COMPACT | V8_MARKING_STARTS);
    v8.add_epilogue(isolate, on_epilogue, state, V8_YOUNG | V8_MARK_COMPACT);
    if (node.set_oom_handler != NULL) node.set_oom_handler(isolate, on_out_of_memory);
    state->sampler = (node_sampler){env, isolate, state->id, state->tid, &state->allocated};
    node_follow_demand(&state->sampler);
    node_offer_snapshots(env, environment, &state->after_pause.used);
    return exports;
}
