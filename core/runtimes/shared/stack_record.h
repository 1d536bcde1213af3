/* How probes hand stacks to their adapters. */
#pragma once

#include <gctap/ring.h>

/* The stack that started a cycle. It comes before that cycle's end. */
enum { PROBE_RECORD_STACK = GCTAP_RECORD_PRIVATE + 0x40 };
/* A probe_native_record: of a sampled block from malloc, or of a thread that has been started. */
enum { PROBE_RECORD_MALLOC = PROBE_RECORD_STACK + 1, PROBE_RECORD_THREAD };

enum { PROBE_MOST_FRAMES = 64, PROBE_LONGEST_NAME = 512 };

/* Every frame that crosses the ring as text begins with this. The names of the function and of the file follow, each
 * ending with a zero byte. */
typedef struct probe_frame {
    uint64_t line : 63;   /* 0 if it is unknown */
    uint64_t builtin : 1; /* it is the runtime's own code, where the probe can tell that */
} probe_frame;

/* The frames follow, innermost first. */
typedef struct probe_stack_record {
    int64_t cycle;
    int64_t leaf_only; /* there was no time to walk the callers */
} probe_stack_record;

/* The frames follow, innermost first. */
typedef struct probe_native_record {
    uint64_t id;    /* the block's address, or the tid */
    int64_t size;   /* 0 if the block is about to be freed */
    int64_t weight; /* the bytes that the sample stands for */
} probe_native_record;
