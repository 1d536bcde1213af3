// The peer for a ring push: an LTTng-UST tracepoint with the same payload. LTTng includes this file several times.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER gctap_bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "pause_event.h"

#if !defined(GCTAP_BENCH_TRACEPOINT_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define GCTAP_BENCH_TRACEPOINT_H

#include <lttng/tracepoint.h>

// clang-format off
LTTNG_UST_TRACEPOINT_EVENT(gctap_bench, pause, LTTNG_UST_TP_ARGS(long, cycle, long, duration),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(long, cycle, cycle) lttng_ust_field_integer(long, duration, duration)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
