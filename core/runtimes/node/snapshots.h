#pragma once

#include "v8.h"

/* Lets `gctap heap` have a snapshot of the isolate of this thread, if that is then the fullest. `used_bytes` must stay
 * valid until the thread exits. Call it for the main thread first. */
void node_offer_snapshots(void* env, void* environment, const int64_t* used_bytes);

/* Whether that thread is taking a snapshot for `gctap heap`. */
int node_takes_snapshot(int64_t tid);
