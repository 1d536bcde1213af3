/* What the files of the Node probe share. */
#pragma once

#include "v8.h"

#include "records.h"

/* In announce.c. `exports` holds what attach.c hands over. */

int node_pool_threads(void* env, void* exports);
void node_announce(void* env, void* exports, int sees_oom);

/* In profiler.c. Call these on the isolate's own thread. All zero is a profiler that has never been started. */

typedef struct node_profiler {
    void* words[64]; /* V8's HeapProfiler, with room to spare */
    void* isolate;
    int is_worker, is_reading;
    size_t borrowed_bytes; /* of the program's heap, and not yet made up for */
    size_t limit_to_restore;
    uint8_t seen_scripts[4096];
} node_profiler;

/* These two return why they cannot; null if they can. */
const char* node_prepare_profiler(uint32_t major_version);
const char* node_start_profiler(node_profiler* profiler, void* isolate, int is_worker);
void node_stop_profiler(node_profiler* profiler);
/* Needs a handle scope. Null if the heap has no room to spare for it. */
v8_profile* node_read_profiler(node_profiler* profiler);

/* In stacks.c. Call these on the isolate's own thread, where V8 may allocate. */

/* Return why stacks or samples cannot be given; null if they can. */
const char* node_prepare_stacks(void);
const char* node_prepare_sampling(uint32_t major_version);

/* Sends the running JavaScript's stack as that of this cycle, if stacks are wanted. */
void node_send_stack(void* env, void* isolate, int64_t cycle);

typedef struct node_sampler {
    void* env; /* Node-API's */
    void* isolate;
    int64_t id;
    int tid;
    const int64_t* allocated; /* the isolate's bytes so far, which must be up to date for each call */
    int64_t allocated_at_census;
    int running, refused;
    uint64_t last_read;            /* the id of the newest sample that has been sent */
    probe_allowance allowances[2]; /* at young collections, and at full ones */
    node_profiler profiler;
} node_sampler;

/* Starts or stops V8's sampler, as gctap now wants. */
void node_follow_demand(node_sampler* sampler);
/* The isolate is about to end. */
void node_stop_sampling(node_sampler* sampler);
/* `moment` is one of those in records.h. A reading is not due while readings have taken too much time. */
int node_reading_is_due(const node_sampler* sampler, int moment);
void node_read_samples(node_sampler* sampler, int moment);
