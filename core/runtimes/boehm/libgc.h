/* The parts of libgc's API that the probe uses, and what attach.c and probe.c share. */
#pragma once

#include "runtimes/shared/probe.h"

enum {
    GC_EVENT_START,
    GC_EVENT_MARK_START,
    GC_EVENT_MARK_END,
    GC_EVENT_RECLAIM_START,
    GC_EVENT_RECLAIM_END,
    GC_EVENT_END,
    GC_EVENT_PRE_STOP_WORLD,
    GC_EVENT_POST_STOP_WORLD,
    GC_EVENT_PRE_START_WORLD,
    GC_EVENT_POST_START_WORLD,
};

typedef void gc_listener(int event);

/* The start of GC_prof_stats_s. Unmapped bytes count in the first two. */
typedef struct gc_stats {
    size_t heap, free, unmapped, allocated_since, allocated_before, not_collected, collections, helpers;
} gc_stats;

typedef struct libgc_api {
    size_t (*stats)(gc_stats*, size_t); /* takes no lock */
    int (*incremental)(void);           /* may be null */
    size_t (*free_space_divisor)(void); /* may be null */
    unsigned version;
    int has_world; /* it was built for threads, and its calls of sem_post come to us */
    int has_survey;
    int has_log;
} libgc_api;

extern libgc_api libgc;

/* The call by which this thread is asking for a collection, if it is. */
extern PROBE_THREAD_LOCAL const char* boehm_request;

typedef struct boehm_callers {
    int count;
    void* addresses[PROBE_MOST_FRAMES];
} boehm_callers;

/* This thread is about to ask for a collection. `callers` is filled in, and must last until the request ends. */
void boehm_begin_request(const char* function, boehm_callers* callers);

/* Under the collector's lock. */
void boehm_follow_demand(void);
void boehm_send_callers(int64_t cycle); /* of this thread's request, which must not have ended */
void boehm_on_event(int event);
void boehm_on_dirty_pages(unsigned long pages);
void boehm_on_full_mark(void);
/* In the signal handler that stops a thread, and at other times. */
void boehm_on_sem_post(void);
/* This thread's request has returned, perhaps without a collection. */
void boehm_end_request(void);
