/* Between the Ruby probe and its adapter. Lazy sweeping makes thousands of pauses a second, so the probe writes one
 * small record as each begins and one as it ends, and the adapter makes the events. */
#pragma once

#include <gctap/ring.h>

enum {
    RUBY_RECORD_START = GCTAP_RECORD_PRIVATE, /* a cycle's first pause begins */
    RUBY_RECORD_STEP,                         /* a later one begins */
    RUBY_RECORD_STOP,                         /* either ends */
};

/* The values of gc_by and major_by in GC.latest_gc_info. In a record, 0 is none of them and 1 is the first. */
#define RUBY_GC_BY "newobj", "malloc", "method", "capi", "stress"
#define RUBY_MAJOR_BY "nofree", "oldgen", "shady", "force", "oldmalloc"
enum { RUBY_BY_NEWOBJ = 1, RUBY_BY_MALLOC, RUBY_BY_METHOD, RUBY_BY_CAPI, RUBY_BY_STRESS };
enum { RUBY_MAJOR_BY_FORCE = 4, RUBY_MAJOR_BY_OLDMALLOC };

/* The stop that ends a cycle can have a survey after it: each size pool, and then the address of each of their pages
 * in the same order, unless no plugin wants those. */
typedef struct ruby_record {
    int64_t time;
    int64_t cycle;
    int64_t marked_at;      /* when marking ended, if it did in this pause */
    int64_t before_bytes;   /* in slots that were in use then; 0 where slots have several sizes */
    int64_t survivor_bytes; /* in slots that were marked; likewise */
    int64_t pages;
    int64_t gc_cpu;      /* totals, in a stop record */
    int64_t process_cpu; /* 0 unless cpu_sample is wanted */
    int32_t tid;
    uint8_t page_shift; /* a page has 2 to this power bytes */
    uint8_t major;
    uint8_t gc_by;
    uint8_t major_by;
    uint8_t sweeping; /* marking had ended before this pause */
    uint8_t ends_cycle;
    uint8_t pools;
} ruby_record;

typedef struct ruby_pool {
    uint32_t slot_bytes;
    uint32_t pages;
} ruby_pool;
