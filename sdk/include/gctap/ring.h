/* The shared memory through which a traced process hands facts to gctap. Any thread may write, even in a signal
 * handler or with the world stopped: nothing here waits, allocates or calls the kernel. Use it through source.h. */
#ifndef GCTAP_RING_H
#define GCTAP_RING_H

#include "base.h"

#define GCTAP_RING_HEADER_BYTES 4096 /* the records follow */
#define GCTAP_RING_MAX_RECORD (1 << 20)

/* A record's type is a GCTAP_HOOK_ value, for an event in the form of wire.h, or one of these. */
enum {
    GCTAP_RECORD_UNFINISHED = 0,
    GCTAP_RECORD_PADDING = 0xff,  /* fills the end of the ring, as no record wraps */
    GCTAP_RECORD_PRIVATE = 0x100, /* from here on: between a probe and its own adapter */
};

/* Starts on a multiple of 8 bytes. The reader zeroes what it has read. */
typedef struct gctap_record {
    uint32_t size; /* this header included */
    uint32_t type;
} gctap_record;

/* Each group has a cache line to itself. */
typedef struct gctap_ring {
    /* gctap writes these. */
    uint64_t capacity; /* bytes of records, a power of two */
    uint64_t hooks;    /* bit N: somebody wants hook N */
    uint64_t details;  /* bit N: somebody wants detail N */
    uint64_t closed;   /* not 0 once gctap has stopped reading for good */
    uint64_t reserved_a[4];
    uint64_t read;      /* bytes so far */
    uint64_t heartbeat; /* changes at least once a second while gctap reads */
    uint64_t reserved_b[6];
    /* The traced process writes these. */
    uint64_t written; /* bytes so far */
    uint64_t dropped; /* records so far */
    uint64_t reserved_c[6];
    /* For a probe and its own adapter. */
    uint64_t shared[8];
} gctap_ring;

static inline uint64_t gctap_record_span(uint64_t size) { return (size + 7) & ~UINT64_C(7); }

/* Room for `size` bytes, aligned to 8 and zeroed; or null, counted as a drop. Commit it soon, because the
 * reader cannot pass an unfinished record. */
static inline void* gctap_ring_reserve(gctap_ring* ring, uint64_t capacity, size_t size) {
    const uint64_t span = gctap_record_span(sizeof(gctap_record) + size);
    uint64_t start = __atomic_load_n(&ring->written, __ATOMIC_RELAXED);
    uint64_t padding;
    for (;;) {
        const uint64_t to_end = capacity - (start & (capacity - 1));
        const uint64_t read = __atomic_load_n(&ring->read, __ATOMIC_ACQUIRE);
        padding = span > to_end ? to_end : 0;
        /* The comparison is signed, because `start` may be out of date and the reader may be past it already. */
        if (size > GCTAP_RING_MAX_RECORD || (start & 7) != 0 ||
            (int64_t)(start + padding + span - read) > (int64_t)capacity) {
            __atomic_fetch_add(&ring->dropped, 1, __ATOMIC_RELAXED);
            return NULL;
        }
        if (__atomic_compare_exchange_n(&ring->written, &start, start + padding + span, 1, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            break;
        }
    }
    char* records = (char*)ring + GCTAP_RING_HEADER_BYTES;
    if (padding > 0) {
        gctap_record* filler = (gctap_record*)(void*)(records + (start & (capacity - 1)));
        __atomic_store_n(&filler->size, (uint32_t)padding, __ATOMIC_RELAXED);
        __atomic_store_n(&filler->type, (uint32_t)GCTAP_RECORD_PADDING, __ATOMIC_RELEASE);
    }
    gctap_record* record = (gctap_record*)(void*)(records + ((start + padding) & (capacity - 1)));
    __atomic_store_n(&record->size, (uint32_t)(sizeof(gctap_record) + size), __ATOMIC_RELAXED);
    return record + 1;
}

static inline void gctap_ring_commit(void* reserved, uint32_t type) {
    __atomic_store_n(&((gctap_record*)reserved - 1)->type, type, __ATOMIC_RELEASE);
}

#endif
