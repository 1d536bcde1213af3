/* How the probes for Node, CPython and Boehm hand stacks to their adapters. */
#pragma once

#include <gctap/ring.h>

/* The stack that started a cycle. It comes before that cycle's end. */
enum { PROBE_RECORD_STACK = GCTAP_RECORD_PRIVATE + 0x40 };

enum { PROBE_MOST_FRAMES = 64, PROBE_LONGEST_NAME = 512 };

/* The frames follow, innermost first. Each is a line number as an int64_t, which is 0 if it is unknown, and then the
 * names of the function and of the file, each ending with a zero byte. */
typedef struct probe_stack_record {
    int64_t cycle;
    int64_t leaf_only; /* there was no time to walk the callers */
} probe_stack_record;
