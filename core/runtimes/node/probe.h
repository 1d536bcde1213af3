/* What the files of the Node probe share. */
#pragma once

#include "v8.h"

#include "records.h"

/* In announce.c. `exports` holds what attach.c hands over. */

int node_pool_threads(void* env, void* exports);
void node_announce(void* env, void* exports, int sees_oom);

/* In stacks.c. Call these on the isolate's own thread, where V8 may allocate. */

/* Return why stacks or samples cannot be given; null if they can. */
const char* node_prepare_stacks(void);
const char* node_prepare_sampling(uint32_t major_version);

/* Sends the running JavaScript's stack as that of this cycle, if stacks are wanted. */
void node_send_stack(void* isolate, int64_t cycle);

typedef struct node_sampler {
    void* isolate;
    int64_t id;
    int tid;
    const int64_t* allocated; /* the isolate's bytes so far, which must be up to date for each call */
    int64_t allocated_at_census;
    int running, refused;
    uint64_t last_read;            /* the id of the newest sample that has been sent */
    probe_allowance allowances[2]; /* at young collections, and at full ones */
} node_sampler;

/* Starts or stops V8's sampler, as gctap now wants. */
void node_follow_demand(node_sampler* sampler);
/* `moment` is one of those in records.h. A reading is not due while readings have taken too much time. */
int node_reading_is_due(const node_sampler* sampler, int moment);
void node_read_samples(node_sampler* sampler, int moment);
