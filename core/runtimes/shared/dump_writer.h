/* A probe's side of dump_request.h. */
#pragma once

#include "probe.h"

#include "dump_request.h"

typedef struct probe_dump {
    int file;
    int status;
    const char* failure;
} probe_dump;

/* The number of the request that waits, or 0. */
static inline uint64_t probe_wanted_dump(void) {
    gctap_ring* ring = probe_source.ring;
    return ring != NULL ? __atomic_load_n(&ring->shared[RING_DUMP_WORD], __ATOMIC_RELAXED) : 0;
}

/* The same, and the request is then no longer there. */
static inline uint64_t probe_take_dump_request(void) {
    gctap_ring* ring = probe_source.ring;
    return ring != NULL ? __atomic_exchange_n(&ring->shared[RING_DUMP_WORD], 0, __ATOMIC_ACQUIRE) : 0;
}

/* Returns whether the request still stands. If so, probe_end_dump() must follow. */
int probe_begin_dump(probe_dump* dump, uint64_t request);
/* Returns whether all is well so far. */
int probe_write_dump(probe_dump* dump, const void* bytes, size_t size);
void probe_end_dump(probe_dump* dump);
