#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "pause_event.h"

int tracepoint_is_enabled(void) { return lttng_ust_tracepoint_enabled(gctap_bench, pause) != 0; }

void hit_tracepoint(long cycle) { lttng_ust_tracepoint(gctap_bench, pause, cycle, cycle); }
