/* Between the CPython probe and its adapter. A young collection can take ten microseconds, so the probe writes one
 * small record as it starts and one as it stops, and the adapter makes the events. */
#pragma once

#include <gctap/ring.h>

enum { CPYTHON_RECORD_START = GCTAP_RECORD_PRIVATE, CPYTHON_RECORD_STOP };
enum { CPYTHON_BY_THRESHOLD, CPYTHON_BY_PROGRAM, CPYTHON_BY_EXIT };

/* The words of gctap_ring::shared: the address and the length of the probe's list of arenas, in which 0 is no arena;
 * the size of one; and how many there are. */
enum { CPYTHON_ARENA_LIST, CPYTHON_ARENA_LIST_LENGTH, CPYTHON_ARENA_BYTES, CPYTHON_ARENA_COUNT };

/* In a survey, the address of each arena follows, and then the text of sys._debugmallocstats(). */
typedef struct cpython_record {
    int64_t time;
    int64_t cycle;
    int64_t gc_cpu;      /* totals, in a stop record */
    int64_t process_cpu; /* 0 unless cpu_sample is wanted */
    int64_t freed;       /* objects, in a stop record */
    int64_t freed_bytes; /* that they had from malloc; negative if that is unknown */
    int64_t waited;      /* in a stop record: the time in which finalizers let other threads run */
    int32_t tid;
    uint32_t arenas;
    uint32_t addresses;
    uint8_t arena_shift; /* an arena has 2 to this power bytes; 0 if pymalloc is not in use */
    uint8_t generation;
    uint8_t global;
    uint8_t cause;
} cpython_record;
