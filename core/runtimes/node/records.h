/* Between the Node probe and its adapter, about V8's samples of allocations. V8 numbers an isolate's samples from 1,
 * and forgets each when its object is collected. A reading is some records of new samples, and then a census. */
#pragma once

#include <gctap/ring.h>

enum { NODE_RECORD_SAMPLE = GCTAP_RECORD_PRIVATE, NODE_RECORD_CENSUS };

/* The word of gctap_ring::shared that holds the bytes in use in all heaps, each as of its last collection. */
enum { NODE_HEAPS_USED };

/* The mean number of bytes between samples. */
enum { NODE_SAMPLING_INTERVAL = 256 * 1024 };

/* When a reading was taken. Once sampling has stopped, the census is empty. */
enum { NODE_BEFORE_YOUNG, NODE_BEFORE_FULL, NODE_AFTER_FULL, NODE_AT_EXIT, NODE_AT_WORKER_EXIT, NODE_STOPPED };

/* Its stack follows as in stack_record.h, but outermost frame first. */
typedef struct node_sample_record {
    int64_t isolate;
    int64_t id;
    int64_t size;
} node_sample_record;

/* The id of each sample that V8 still holds follows, as an int64_t. */
typedef struct node_census_record {
    int64_t isolate;
    int64_t allocated; /* by the isolate since the last census, or since sampling began */
    int32_t tid;
    int32_t moment;
} node_census_record;
