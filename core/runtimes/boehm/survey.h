/* A walk of libgc's heap blocks. The library shows them only by printing, so its printing is caught. */
#pragma once

#include "runtimes/shared/probe.h"

/* Returns whether this libgc can be surveyed. */
int survey_prepare(void* library, const void* inside);

/* Walks the heap, under the collector's lock, for what gctap wants at this moment of `cycle`, and gives up when this
 * thread's CPU time passes `deadline`. Returns the bytes of large objects, or -1 if it gave up. */
int64_t survey_take(const probe_cycle* cycle, size_t heap_bytes, int64_t deadline);

/* Publishes what the last walk found. */
void survey_publish(const probe_cycle* cycle, int at, int64_t time);
