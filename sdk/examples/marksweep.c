/* A small mark-and-sweep collector that publishes its work through gctap/source.h, and a program that uses it.
 *
 *     gctap run -- ./marksweep [LISTS [REST_US]]
 *
 * The program builds LISTS lists, keeps the latest few, and rests for REST_US microseconds after each. */
#define _POSIX_C_SOURCE 200809L
#include <gctap/source.h>
#include <inttypes.h>
#include <stdio.h>

enum { BLOCKS = 16, CELLS_PER_BLOCK = 1024, CELLS = BLOCKS * CELLS_PER_BLOCK, ROOTS = 8, LIST_LENGTH = 500 };

typedef struct cell {
    struct cell* next;
    int32_t value;
    int16_t in_use;
    int16_t marked;
} cell;

static cell heap[CELLS];
static cell* roots[ROOTS];
static cell* free_cells;
static int64_t cells_in_use, cells_allocated, cells_allocated_at_last_cycle, cycles, paused_ns, gc_cpu_ns;
static gctap_source tap;

static int64_t bytes_of(int64_t cells) { return cells * (int64_t)sizeof(cell); }

static int64_t cpu_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* The collector. */

static void mark(void) {
    for (int root = 0; root < ROOTS; root++) {
        for (cell* at = roots[root]; at != NULL && !at->marked; at = at->next) at->marked = 1;
    }
}

static void sweep(void) {
    free_cells = NULL;
    cells_in_use = 0;
    for (int index = CELLS - 1; index >= 0; index--) {
        cell* at = &heap[index];
        at->in_use = at->marked;
        at->marked = 0;
        cells_in_use += at->in_use;
        if (at->in_use) continue;
        at->next = free_cells;
        free_cells = at;
    }
}

/* What it tells gctap. */

static void announce(void) {
    if (!gctap_connect(&tap)) return;
    static const char* const given[] = {"cycle_start", "cycle_end",  "pause_start", "pause_end", "heap_regions",
                                        "threads",     "cpu_sample", "stop",        "stall"};
    enum { GIVEN = sizeof given / sizeof given[0] };
    gctap_capability capabilities[GIVEN + 1] = {{0}};
    for (int index = 0; index < GIVEN; index++) GCTAP_SET(&capabilities[index], name, given[index]);
    GCTAP_SET(&capabilities[GIVEN], name, "card_cleaning");
    GCTAP_SET(&capabilities[GIVEN], reason, "this collector has no card table");

    gctap_process_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_PROCESS_START, gctap_now());
    GCTAP_SET(&start, runtime, "marksweep");
    GCTAP_SET(&start, collector, "mark and sweep");
    GCTAP_SET(&start, heap_max_bytes, bytes_of(CELLS));
    GCTAP_SET_LIST(&start, capabilities, capabilities, GIVEN + 1);
    gctap_publish(&tap, &start.event);
}

/* Starts an event of the current cycle. */
#define BEGIN_IN_CYCLE(record, hook, time)                                                               \
    (GCTAP_BEGIN(record, hook, time), GCTAP_SET(record, cycle, cycles), GCTAP_SET(record, kind, "full"), \
     GCTAP_SET(record, scope, GCTAP_SCOPE_GLOBAL))

#define SET_CAUSE(record) (GCTAP_SET(record, cause, "Heap Full"), GCTAP_SET(record, trigger, GCTAP_TRIGGER_ALLOCATION))

#define SET_OCCUPANCY(record)                                    \
    (GCTAP_SET(record, heap_used_bytes, bytes_of(cells_in_use)), \
     GCTAP_SET(record, heap_committed_bytes, bytes_of(CELLS)))

static gctap_space the_space(void) {
    gctap_space space = {0};
    GCTAP_SET(&space, name, "cells");
    GCTAP_SET(&space, role, GCTAP_SPACE_TENURED);
    GCTAP_SET(&space, used_bytes, bytes_of(cells_in_use));
    GCTAP_SET(&space, committed_bytes, bytes_of(CELLS));
    return space;
}

static void publish_regions(int64_t time, int at) {
    /* This one costs a walk of the heap, so ask first. */
    if (!gctap_wants(&tap, GCTAP_HOOK_HEAP_REGIONS)) return;
    gctap_region regions[BLOCKS] = {{0}};
    for (int block = 0; block < BLOCKS; block++) {
        const cell* first = &heap[block * CELLS_PER_BLOCK];
        int64_t used = 0;
        for (int index = 0; index < CELLS_PER_BLOCK; index++) used += first[index].in_use;
        GCTAP_SET(&regions[block], address, (int64_t)(uintptr_t)first);
        GCTAP_SET(&regions[block], size_bytes, bytes_of(CELLS_PER_BLOCK));
        GCTAP_SET(&regions[block], used_bytes, bytes_of(used));
        GCTAP_SET(&regions[block], space, "cells");
        GCTAP_SET(&regions[block], state, used > 0 ? "used" : "empty");
        GCTAP_SET(&regions[block], committed, 1);
        GCTAP_SET(&regions[block], free, used == 0);
        GCTAP_SET(&regions[block], for_mutators, 1);
    }
    gctap_heap_regions event;
    BEGIN_IN_CYCLE(&event, GCTAP_HOOK_HEAP_REGIONS, time);
    GCTAP_SET(&event, at, at);
    GCTAP_SET_LIST(&event, regions, regions, BLOCKS);
    gctap_publish(&tap, &event.event);
}

static void publish_cpu(int64_t time, int at) {
    gctap_cpu_sample cpu;
    GCTAP_BEGIN(&cpu, GCTAP_HOOK_CPU_SAMPLE, time);
    GCTAP_SET(&cpu, at, at);
    GCTAP_SET(&cpu, gc_cpu_ns, gc_cpu_ns);
    GCTAP_SET(&cpu, mutator_cpu_ns, cpu_now() - gc_cpu_ns);
    gctap_publish(&tap, &cpu.event);
}

static void publish_threads(int64_t time, int at) {
    gctap_thread only = {0};
    GCTAP_SET(&only, id, 1);
    GCTAP_SET(&only, name, "main");
    GCTAP_SET(&only, role, GCTAP_THREAD_MUTATOR);
    GCTAP_SET(&only, allocated_bytes, bytes_of(cells_allocated));
    gctap_threads event;
    GCTAP_BEGIN(&event, GCTAP_HOOK_THREADS, time);
    if (at != GCTAP_AT_EXIT) BEGIN_IN_CYCLE(&event, GCTAP_HOOK_THREADS, time);
    GCTAP_SET(&event, at, at);
    GCTAP_SET_LIST(&event, threads, &only, 1);
    gctap_publish(&tap, &event.event);
}

static void publish_start(int64_t time) {
    gctap_cycle_start cycle;
    BEGIN_IN_CYCLE(&cycle, GCTAP_HOOK_CYCLE_START, time);
    SET_CAUSE(&cycle);
    gctap_publish(&tap, &cycle.event);
    publish_regions(time, GCTAP_AT_START);

    const gctap_space space = the_space();
    gctap_pause_start pause;
    BEGIN_IN_CYCLE(&pause, GCTAP_HOOK_PAUSE_START, time);
    SET_CAUSE(&pause);
    SET_OCCUPANCY(&pause);
    GCTAP_SET(&pause, allocated_bytes, bytes_of(cells_allocated - cells_allocated_at_last_cycle));
    GCTAP_SET_LIST(&pause, spaces, &space, 1);
    gctap_publish(&tap, &pause.event);
}

static void publish_end(int64_t began, int64_t time, int64_t cells_before) {
    const gctap_space space = the_space();
    gctap_pause_end pause;
    BEGIN_IN_CYCLE(&pause, GCTAP_HOOK_PAUSE_END, time);
    SET_CAUSE(&pause);
    SET_OCCUPANCY(&pause);
    GCTAP_SET(&pause, duration_ns, time - began);
    GCTAP_SET(&pause, heap_before_bytes, bytes_of(cells_before));
    GCTAP_SET_LIST(&pause, spaces, &space, 1);
    gctap_publish(&tap, &pause.event);

    publish_cpu(time, GCTAP_AT_END);
    publish_regions(time, GCTAP_AT_END);
    publish_threads(time, GCTAP_AT_END);

    gctap_cycle_end cycle;
    BEGIN_IN_CYCLE(&cycle, GCTAP_HOOK_CYCLE_END, time);
    SET_CAUSE(&cycle);
    SET_OCCUPANCY(&cycle);
    GCTAP_SET(&cycle, duration_ns, time - began);
    GCTAP_SET(&cycle, title, "Full GC");
    GCTAP_SET(&cycle, outcome, GCTAP_OUTCOME_COMPLETE);
    GCTAP_SET(&cycle, heap_before_bytes, bytes_of(cells_before));
    gctap_publish(&tap, &cycle.event);
}

static void collect(void) {
    const int64_t began = gctap_now();
    const int64_t cpu_before = cpu_now();
    const int64_t cells_before = cells_in_use;
    publish_start(began);
    mark();
    sweep();
    gc_cpu_ns += cpu_now() - cpu_before;
    const int64_t ended = gctap_now();
    publish_end(began, ended, cells_before);
    paused_ns += ended - began;
    cells_allocated_at_last_cycle = cells_allocated;
    cycles++;
}

/* Puts a new cell at the head of a root's list. The lists never hold enough to fill the heap. */
static void push(cell** root, int32_t value) {
    if (free_cells == NULL) collect();
    cell* fresh = free_cells;
    free_cells = fresh->next;
    *fresh = (cell){.next = *root, .value = value, .in_use = 1};
    *root = fresh;
    cells_in_use++;
    cells_allocated++;
}

/* The program. */

static int is_whole(const cell* list) {
    int32_t expected = LIST_LENGTH;
    for (; list != NULL && list->value == expected; list = list->next) expected--;
    return list == NULL && (expected == 0 || expected == LIST_LENGTH);
}

int main(int argc, char** argv) {
    const long lists = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
    const long rest_us = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    const struct timespec rest = {rest_us / 1000000, rest_us % 1000000 * 1000};
    sweep();
    announce();
    for (long made = 0; made < lists; made++) {
        cell** root = &roots[made % ROOTS];
        if (!is_whole(*root)) abort();
        *root = NULL;
        for (int32_t value = 1; value <= LIST_LENGTH; value++) push(root, value);
        if (rest_us > 0) nanosleep(&rest, NULL);
    }
    publish_threads(gctap_now(), GCTAP_AT_EXIT);
    publish_cpu(gctap_now(), GCTAP_AT_EXIT);
    printf("cycles %" PRId64 " allocated_bytes %" PRId64 " paused_ns %" PRId64 "\n", cycles, bytes_of(cells_allocated),
           paused_ns);
    return 0;
}
