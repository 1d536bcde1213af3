/* What the probes for Node, CPython and Boehm have in common. They run in other people's programs, on any glibc from
 * 2.17, so they use few functions of libc, and old ones. Include this header first. */
#pragma once

#define _GNU_SOURCE
#include <gctap/source.h>

#include "any_libc.h"
#include "stack_record.h"

#define PROBE_EXPORT __attribute__((visibility("default")))
#define PROBE_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* Safe in a signal handler, as it is never allocated on first use. For the preloaded library alone. */
#define PROBE_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* A process has one connection, which belongs to the first runtime that starts in it. */
extern gctap_source probe_source;

/* Whether gctap asks for this runtime. The first call keeps gctap's address, as the environment may change. */
int probe_enabled(const char* runtime);
/* Call it in the child of a fork. It lets go of the parent's ring, and notes the time. */
void probe_leave_parent(void);
/* Returns whether this process now has a ring. The child of a traced process does not wait for gctap's answer,
 * unless it has a filter of system calls that gctap has not. */
int probe_connect(const char* runtime);
/* The same for any process, with no wait at all. `hooks` is the demand until gctap has taken the ring up. An `address`
 * that is not null takes the place of the environment's. */
int probe_connect_at_once(const char* runtime, const char* address, uint64_t hooks);

static inline int probe_wants(unsigned hook) { return gctap_wants(&probe_source, hook); }
static inline int probe_wants_detail(unsigned detail) { return gctap_wants_detail(&probe_source, detail); }
void probe_publish(const gctap_event* event);

/* The program is ending by an exception with this name, because the kernel refused it memory. */
void probe_publish_fatal_refusal(const char* message);

/* dlsym, without leaving an error for the program's next dlerror. */
void* probe_symbol(void* library, const char* name);
/* Sets a pointer of any type from a symbol, and gives whether there was one. */
#define PROBE_FIND(pointer, library, name) (((pointer) = (__typeof__(pointer))probe_symbol((library), (name))) != NULL)

/* A hook or detail, and why it cannot be given; null if it can. */
typedef struct probe_capability {
    const char* name;
    const char* reason;
} probe_capability;

/* Publishes `start` with these capabilities, and with the hooks of cycles, pauses and CPU time. */
void probe_announce(gctap_process_start* start, const probe_capability* capabilities, size_t count);
/* Publishes `start` for a process whose collector cannot be watched at all. */
void probe_announce_blind(gctap_process_start* start, const char* reason);
void probe_withdraw(const char* hook, const char* reason);

/* A setting of the collector. */
gctap_gc_setting probe_setting(const char* name, int64_t number, int by_user);

/* Frames, in the form of stack_record.h. */
typedef struct probe_stack {
    size_t size;
    char bytes[16384];
} probe_stack;

/* Appends a frame, and returns whether there was room. A name may be null. */
int probe_add_frame(probe_stack* stack, const char* function, const char* file, int64_t line);

/* Room in the ring for a record that matters less than a pause; null if that would fill more than half of the ring. */
void* probe_reserve_spare(size_t size);
/* Sends such a record, made of `head` and the stack. */
void probe_send_stack(uint32_t type, const void* head, size_t size, const probe_stack* stack);

typedef struct probe_cycle {
    int64_t id;
    int scope;
    const char* kind;
    const char* cause;
    int trigger;
    int concurrent;
    int requester_tid;
    const char* requester;
} probe_cycle;

/* GCTAP_BEGIN for an event with GCTAP_GROUP_CYCLE. */
#define PROBE_BEGIN_CYCLE(record, hook, time, of)                                   \
    do {                                                                            \
        GCTAP_BEGIN(record, hook, time);                                            \
        GCTAP_SET(record, cycle, (of)->id);                                         \
        GCTAP_SET(record, scope, (of)->scope);                                      \
        GCTAP_SET(record, kind, (of)->kind);                                        \
        GCTAP_SET(record, trigger, (of)->trigger);                                  \
        if ((of)->cause != NULL) GCTAP_SET(record, cause, (of)->cause);             \
        if ((of)->concurrent) GCTAP_SET(record, concurrent, 1);                     \
        GCTAP_SET(record, requester_tid, (of)->requester_tid);                      \
        if ((of)->requester != NULL) GCTAP_SET(record, requester, (of)->requester); \
    } while (0)

/* GCTAP_BEGIN for an event with GCTAP_GROUP_MOMENT. `of` is null outside a cycle. */
#define PROBE_BEGIN_MOMENT(record, hook, time, of, moment) \
    do {                                                   \
        GCTAP_BEGIN(record, hook, time);                   \
        GCTAP_SET(record, at, moment);                     \
        if ((of) == NULL) break;                           \
        GCTAP_SET(record, cycle, (of)->id);                \
        GCTAP_SET(record, scope, (of)->scope);             \
        GCTAP_SET(record, kind, (of)->kind);               \
    } while (0)

void probe_start_cycle(const probe_cycle* cycle, int64_t time);
/* Ends the cycle with its last pause; without one, it was abandoned. */
void probe_end_cycle(const probe_cycle* cycle, int64_t began, int64_t time, const gctap_pause_end* pause);

/* What follows the last slash. */
static inline const char* probe_file_name(const char* path) {
    const char* slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

/* The number with which `text` begins, or 0. strtol has a new name from glibc 2.38, which older ones lack. */
static inline int64_t probe_number(const char* text) {
    int64_t number = 0;
    for (; *text >= '0' && *text <= '9' && number < INT64_MAX / 16; text++) number = number * 10 + *text - '0';
    return number;
}

int probe_tid(void);
/* A clock in nanoseconds, or 0. CPU clocks are system calls. */
int64_t probe_clock(clockid_t clock);
int64_t probe_thread_cpu(int tid);
/* Publishes a reading of the CPU time so far: the process's, and the part of it that went to the collector. */
void probe_publish_cpu(int64_t time, int64_t process_ns, int64_t gc_ns);

/* Times the CPU of pauses that are too short and frequent to pay for system calls. The clocks are read when a pause
 * starts and the last reading is 2 ms old, and when a long pause stops. In between, the thread is taken to be running.
 * All zero is a stopwatch that has no reading. */
typedef struct probe_stopwatch {
    int tid;
    int64_t read_at, thread, process;
    int64_t thread_at_start;
} probe_stopwatch;

enum { PROBE_READING_LASTS_NS = 2000000, PROBE_LONG_PAUSE_NS = 500000 };

void probe_stopwatch_read(probe_stopwatch* watch, int64_t now);

static inline void probe_stopwatch_start(probe_stopwatch* watch, int64_t now, int tid) {
    if (now - watch->read_at > PROBE_READING_LASTS_NS || watch->tid != tid) probe_stopwatch_read(watch, now);
    watch->tid = tid;
    watch->thread_at_start = watch->thread + now - watch->read_at;
}

/* Returns the pause's CPU time. */
static inline int64_t probe_stopwatch_stop(probe_stopwatch* watch, int64_t began, int64_t now) {
    if (now - began <= PROBE_LONG_PAUSE_NS) return now - began;
    probe_stopwatch_read(watch, now);
    return watch->thread > watch->thread_at_start ? watch->thread - watch->thread_at_start : 0;
}

static inline int64_t probe_stopwatch_process(const probe_stopwatch* watch, int64_t now) {
    return watch->process + now - watch->read_at;
}

/* The threads that work for a collector. */
typedef struct probe_helpers {
    int count;
    int tids[128];
} probe_helpers;

/* Takes at most `most` of the threads whose name begins with `prefix`, oldest first, after skipping `skipped`. */
void probe_find_helpers(probe_helpers* helpers, const char* prefix, int skipped, int most);
int64_t probe_helpers_cpu(const probe_helpers* helpers);
/* Fills in one gctap_thread for each. */
void probe_list_helpers(const probe_helpers* helpers, gctap_thread* threads);
/* Tells gctap which threads these are, even if no plugin wants threads: it counts them when it places threads. */
void probe_announce_helpers(const probe_helpers* helpers);

/* Keeps work that can be left out to a hundredth of the time, beyond a first 20 ms. All zero is a full allowance. */
typedef struct probe_allowance {
    int64_t repaid_at;
} probe_allowance;

static inline int probe_can_afford(const probe_allowance* allowance, int64_t now) {
    return allowance->repaid_at < now + INT64_C(2000000000);
}

static inline void probe_spend(probe_allowance* allowance, int64_t now, int64_t cost_ns) {
    allowance->repaid_at = (allowance->repaid_at > now ? allowance->repaid_at : now) + 100 * cost_ns;
}

/* Zeroed memory that no conservative collector scans, and that costs only the pages touched; or null. */
void* probe_map(size_t size);
